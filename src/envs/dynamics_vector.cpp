#include "envs/dynamics_vector.h"

#include <algorithm>

#include "envs/mean_reward.h"
#include "kernels/devices.h"

namespace qflint::envs {

DynamicsVector::DynamicsVector(DynamicsEnv& env, int size)
    : env_(env),
      device_(kernels::open_cpu_device(1)),
      places_(env.description(), size),
      words_(size * std::max<std::size_t>(env.description().actions.low.size(), 1)),
      actions_(*device_, words_.size()),
      observations_(*device_, places_.latest.size()),
      envs_(*device_, env, size, observations_.data(), actions_.data()),
      rewards_(envs_.rewards.size()),
      terminated_(rewards_.size()) {}

void DynamicsVector::reset(std::span<const std::uint64_t> seeds, ObservationBatch& observations) {
  for (int row = 0; row < size(); ++row) {
    env_.reset(row == 0 && !seeds.empty() ? std::optional(seeds[0]) : std::nullopt);
    places_.take(row, env_);
    // Reseed the row, so that its steps do not reuse the next episode's random numbers.
    Random& random = places_.episodes[row].random;
    const kernels::RandomBits bits =
        random_bits(random.seed, kernels::Stream::seeds, episodes_++, 0);
    random = {.seed = std::uint64_t{bits.x} << 32 | bits.y};
  }
  envs_.upload(places_);
  std::ranges::copy(places_.latest, observations.floats().begin());
}

void DynamicsVector::step(std::span<const Action> actions, VectorStep& step) {
  const detail::TaskDescription& task = env_.description();
  const std::size_t width = words_.size() / size();
  for (int row = 0; row < size(); ++row) {
    write_action(actions[row], task.actions, std::span(words_).subspan(row * width));
  }
  actions_.upload(words_);
  envs_.step();
  envs_.flags.download(places_.flags);
  envs_.next_observations.download(step.final_observations.floats());
  envs_.rewards.download(rewards_);
  envs_.terminated.download(terminated_);
  envs_.reset();
  observations_.download(step.observations.floats());

  if (!task.actions.agents.empty()) step.agent_rewards = rewards_;
  for (std::size_t row = 0; row < places_.flags.size(); ++row) {
    const int flags = places_.flags[row];
    step.rewards[row] = mean_reward(std::span(rewards_).subspan(row * task.agents, task.agents));
    step.terminated[row] = terminated_[row * task.agents];
    step.truncated[row] =
        (flags & detail::StepFlag::ended) != 0 && step.terminated[row] == 0 ? 1 : 0;
    if (task.observations.goal) step.successes[row] = (flags & detail::StepFlag::success) != 0;
  }
}

}  // namespace qflint::envs
