#pragma once

#include "envs/dynamics_env.h"

namespace qflint::envs {

/// kernels/tasks/mountaincar.h has the dynamics, and this adds rendering.
class MountainCar final : public BuiltinTask<kernels::tasks::MountainCar> {
 public:
  using BuiltinTask::BuiltinTask;

  [[nodiscard]] std::optional<Picture> render() const override;
};

}  // namespace qflint::envs
