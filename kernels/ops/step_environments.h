// Steps all the environments of a task at once, in two stages. Actions are chosen between them:
//
//   reset   where an episode has ended, start one; observations = its first, or next_observations
//   step    next_observations, rewards and flags, from the actions
//
// So `next_observations` holds the true final observation of an episode. The per-row code is in
// qflint/dynamics_kernels.hpp, which users' tasks are compiled with too.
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
