#pragma once

#include "envs/dynamics_env.h"

namespace qflint::envs {

/// kernels/tasks/bitflip.h has the dynamics, and this adds rendering.
class BitFlip final : public BuiltinTask<kernels::tasks::BitFlip> {
 public:
  explicit BitFlip(int size) : BuiltinTask({size}), size_(size) {}

  [[nodiscard]] std::optional<Picture> render() const override;

 private:
  int size_;
};

}  // namespace qflint::envs
