// Every environment of a task at once. A step has two stages, with the choice of actions between:
//
//   reset   where an episode has ended, start one; observations = its first, or next_observations
//   step    next_observations, rewards and flags, from the actions
//
// So `next_observations` is the true last observation of an episode. The rows' code is in
// qflint/dynamics_kernels.hpp, which a user's task is compiled with too.
#pragma once

#include <variant>

#include "kernels/tasks/acrobot.h"
#include "kernels/tasks/bitflip.h"
#include "kernels/tasks/cartpole.h"
#include "kernels/tasks/mountaincar.h"
#include "kernels/tasks/pendulum.h"
#include "kernels/tasks/spread.h"

namespace qflint::kernels {

using AnyTask = std::variant<tasks::CartPole, tasks::Acrobot, tasks::MountainCar, tasks::Pendulum,
                             tasks::BitFlip, tasks::Spread, detail::TaskKernels>;

struct StepEnvironments {
  static constexpr const char* name = "step_environments";

  AnyTask task;
  detail::Stage stage;
  detail::EnvironmentBatch batch;
};

}  // namespace qflint::kernels
