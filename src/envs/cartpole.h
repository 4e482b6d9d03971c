#pragma once

#include "envs/dynamics_env.h"

namespace qflint::envs {

/// kernels/tasks/cartpole.h has the dynamics, and this adds rendering.
class CartPole final : public BuiltinTask<kernels::tasks::CartPole> {
 public:
  using BuiltinTask::BuiltinTask;

  [[nodiscard]] std::optional<Picture> render() const override;
};

}  // namespace qflint::envs
