#pragma once

#include "envs/dynamics_env.h"

namespace qflint::envs {

/// kernels/tasks/cartpole.h has the task, and this adds its picture.
class CartPole final : public BuiltinTask<kernels::tasks::CartPole> {
 public:
  using BuiltinTask::BuiltinTask;

  [[nodiscard]] std::optional<Picture> render() const override;
};

}  // namespace qflint::envs
