#include "envs/device_envs.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/require.h"

namespace qflint::envs {

DeviceEnvs::DeviceEnvs(kernels::Device& device, const DynamicsEnv& like, int rows,
                       float* observations, const void* actions)
    : flags(device, rows),
      next_observations(device, rows * like.description().observations.size()),
      rewards(device, flags.size() * like.description().agents),
      terminated(device, rewards.size()),
      device_(device),
      task_(like.task()),
      states_(device, rows * like.description().state_bytes),
      episodes_(device, rows),
      batch_{.rows = rows,
             .observation_size = static_cast<int>(like.description().observations.size()),
             .action_size = static_cast<int>(like.description().actions.low.size()),
             .states = states_.data(),
             .episodes = episodes_.data(),
             .flags = flags.data(),
             .observations = observations,
             .actions = actions,
             .next_observations = next_observations.data(),
             .rewards = rewards.data(),
             .terminated = terminated.data()} {}

DeviceEnvs::Places::Places(const detail::TaskDescription& task, int rows)
    : states(rows * task.state_bytes),
      episodes(rows),
      flags(rows),
      latest(rows * task.observations.size()) {}

void DeviceEnvs::Places::take(int row, DynamicsEnv& env) {
  const std::span<const float> shown = env.shown();
  std::ranges::copy(shown, &latest[row * shown.size()]);
  std::ranges::copy(env.task_state(), &states[row * env.task_state().size()]);
  episodes[row] = env.place();
  flags[row] = env.has_ended() ? detail::StepFlag::ended : 0;
}

void DeviceEnvs::Places::give(int row, DynamicsEnv& env) const {
  const std::size_t bytes = env.task_state().size();
  env.go_to(std::span(states).subspan(row * bytes, bytes), episodes[row],
            (flags[row] & detail::StepFlag::ended) != 0);
}

void DeviceEnvs::upload(const Places& places) {
  states_.upload(places.states);
  episodes_.upload(places.episodes);
  flags.upload(places.flags);
  next_observations.upload(places.latest);
}

void DeviceEnvs::download(Places& places) const {
  states_.download(places.states);
  episodes_.download(places.episodes);
  flags.download(places.flags);
  next_observations.download(places.latest);
}

void write_action(Action action, const ActionSpace& space, std::span<std::uint32_t> words) {
  words[0] = action.index;
  for (std::size_t i = 0; i < action.values.size(); ++i) {
    words[i] =
        std::bit_cast<std::uint32_t>(std::clamp(action.values[i], space.low[i], space.high[i]));
  }
}

/// Each step starts from the host's state, so that rounding cannot build up.
void check_against_host(kernels::Device& device, DynamicsEnv& env) {
  constexpr int steps = 8;
  const detail::TaskDescription& task = env.description();
  std::vector<std::uint32_t> words(std::max<std::size_t>(task.actions.low.size(), 1));
  kernels::Buffer<std::uint32_t> actions(device, words.size());
  const kernels::Buffer<float> observations(device, task.observations.size());
  DeviceEnvs envs(device, env, 1, observations.data(), actions.data());
  DeviceEnvs::Places places(task, 1);
  const auto is_near = [](float a, float b) {
    return !std::isfinite(a) || std::abs(a - b) <= 1e-3F * (1 + std::abs(a));
  };

  env.reset(0);
  for (int i = 0; i < steps; ++i) {
    const Action action = task.actions.continuous()
                              ? Action(i % 2 == 0 ? task.actions.low : task.actions.high)
                              : Action(i % task.actions.count);
    places.take(0, env);
    envs.upload(places);
    write_action(action, task.actions, words);
    actions.upload(words);
    envs.reset();
    envs.step();
    if (env.has_ended()) env.reset({});
    const Step step = env.step(action);
    if (!std::ranges::equal(step.observation.floats(), envs.next_observations.to_vector(),
                            is_near) ||
        !is_near(step.rewards.empty() ? step.reward : step.rewards[0], envs.rewards.get())) {
      fail(
          "{} disagrees with the CPU on a step of the task. Train with --device cpu, and see "
          "`qflint doctor`",
          device.name());
    }
  }
}

}  // namespace qflint::envs
