#pragma once

#include <array>

#include "envs/builtin.h"

namespace qflint::envs {

/// Push a puck across a table to a small, distant spot. The reward is -1 a step until it is there.
class Reach final : public BuiltinEnv {
 public:
  using Pair = std::array<float, 2>;

  struct State {
    Pair position{};
    Pair velocity{};  ///< As a fraction of the top speed.
    Pair goal{};
  };

  Reach() : BuiltinEnv({.low = {-1, -1}, .high = {1, 1}}, /*time_limit=*/40) {}

  [[nodiscard]] ObservationSpace observation_space() const override;
  [[nodiscard]] std::optional<Picture> render() const override;

 private:
  void start(Random& random) override;
  Outcome advance(Action action, Random& random) override;
  Observation observe() override;
  [[nodiscard]] float distance() const;

  State state_;
  std::array<float, 6> observation_{};
};

}  // namespace qflint::envs
