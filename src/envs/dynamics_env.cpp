#include "envs/dynamics_env.h"

#include <utility>

#include "core/require.h"
#include "core/space.h"
#include "kernels/math/step_environments.h"
#include "qflint/dynamics.hpp"

namespace qflint {

namespace envs {

using detail::Stage;
using detail::StepFlag;

DynamicsEnv::DynamicsEnv(const kernels::AnyTask& task, detail::TaskDescription description,
                         std::shared_ptr<const void> owner)
    : BuiltinEnv(description.actions, description.time_limit),
      task_(task),
      description_(std::move(description)),
      owner_(std::move(owner)),
      state_(description_.state_bytes),
      observation_(description_.observations.size()),
      rewards_(description_.agents),
      terminated_(description_.agents) {}

bool DynamicsEnv::batches_with(const DynamicsEnv& other) const {
  const auto hides = [](const auto& own) {
    if constexpr (requires { own.hides_velocities; }) return own.hides_velocities;
    return false;
  };
  const auto hides_velocities = [&](const kernels::AnyTask& task) {
    return std::visit(hides, task);
  };
  return task_.index() == other.task_.index() && owner_ == other.owner_ &&
         state_.size() == other.state_.size() &&
         hides_velocities(task_) == hides_velocities(other.task_);
}

void DynamicsEnv::go_to(std::span<const std::byte> state, const detail::Episode& place,
                        bool ended) {
  std::ranges::copy(state, state_.begin());
  start_from({place.random, place.steps, !ended}, state_);
}

int DynamicsEnv::run(Stage stage, const void* action, Random& random) {
  detail::Episode episode = {random};
  std::uint8_t flags = stage == Stage::reset ? StepFlag::ended : 0;
  const detail::EnvironmentBatch batch = {
      .rows = 1,
      .observation_size = static_cast<int>(observation_.size()),
      .action_size = static_cast<int>(description_.actions.low.size()),
      .states = state_.data(),
      .episodes = &episode,
      .flags = &flags,
      .observations = observation_.data(),
      .actions = action,
      .next_observations = observation_.data(),
      .rewards = rewards_.data(),
      .terminated = terminated_.data()};
  kernels::step_rows({task_, stage, batch}, 0, 1);
  random = episode.random;
  return flags;
}

void DynamicsEnv::start(Random& random) { run(Stage::reset, nullptr, random); }

DynamicsEnv::Outcome DynamicsEnv::advance(Action action, Random& random) {
  const void* given =
      action.values.empty() ? static_cast<const void*>(&action.index) : action.values.data();
  const int flags = run(Stage::step, given, random);
  Outcome outcome = {.terminated = terminated_[0] != 0};
  if (description_.observations.goal) outcome.success = (flags & StepFlag::success) != 0;
  if (description_.actions.agents.empty()) {
    outcome.reward = rewards_[0];
  } else {
    outcome.rewards = rewards_;
  }
  return outcome;
}

std::span<const float> DynamicsEnv::shown() {
  Random unused;
  run(Stage::observe, nullptr, unused);
  return observation_;
}

DynamicsEnv* as_dynamics(Env& env) {
  auto* found = dynamic_cast<DynamicsEnv*>(&env);
  return found != nullptr && env.observation_space().type == ElementType::float32 ? found : nullptr;
}

}  // namespace envs

EnvFactory factory_of(detail::CompiledTask task) {
  const auto& [observations, actions, time_limit, state_bytes, agents, stated_size] =
      task.description;
  check(observations, actions);
  require(observations.type == ElementType::float32, "a task's observations are floats, not {}",
          name(observations.type));
  require(!actions.masked, "a task has no masks: derive from Env for those");
  require(time_limit > 0, "a task's time_limit is at least 1, not {}", time_limit);
  require(state_bytes > 0 && state_bytes <= 1 << 26, "a task's state has 1 byte to 64 MiB");
  require(agents == agent_count(actions), "the task's step pays {} agents, but its spaces have {}",
          agents, agent_count(actions));
  require(stated_size == 0 || std::cmp_equal(stated_size, observations.size()),
          "the task's observation_size is {}, but its space has {} values", stated_size,
          observations.size());
  return [task = std::move(task)] {
    return std::make_unique<envs::DynamicsEnv>(task.kernels, task.description, task.owner);
  };
}

}  // namespace qflint
