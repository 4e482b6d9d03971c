#pragma once

#include <array>

#include "envs/dynamics_env.h"

namespace qflint::envs {

/// kernels/tasks/spread.h has the dynamics. This adds rendering, and a scripted baseline.
class Spread final : public BuiltinTask<kernels::tasks::Spread> {
 public:
  using Task = kernels::tasks::Spread;
  using Pushes = std::array<float, Task::action_size>;

  [[nodiscard]] std::optional<Picture> render() const override;

  /// Steers each agent to its own landmark, by the assignment of least total distance.
  [[nodiscard]] Pushes scripted_action() const;
};

}  // namespace qflint::envs
