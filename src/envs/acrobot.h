#pragma once

#include "envs/dynamics_env.h"

namespace qflint::envs {

/// kernels/tasks/acrobot.h has the dynamics, and this adds rendering.
class Acrobot final : public BuiltinTask<kernels::tasks::Acrobot> {
 public:
  using BuiltinTask::BuiltinTask;

  [[nodiscard]] std::optional<Picture> render() const override;
};

}  // namespace qflint::envs
