#pragma once

#include <vector>

#include "envs/builtin.h"

namespace qflint::envs {

/// Bit flipping (Andrychowicz et al., 2017): action i flips bit i, and each step costs 1 until the
/// bits equal a goal, within as many steps as there are bits.
class BitFlip final : public BuiltinEnv {
 public:
  struct State {
    std::vector<float> bits;  ///< The present bits, then the goal's, as -1 and 1.
  };

  explicit BitFlip(int size);

  [[nodiscard]] ObservationSpace observation_space() const override;
  [[nodiscard]] std::optional<Picture> render() const override;

 private:
  void start(Random& random) override;
  Outcome advance(Action action, Random& random) override;
  Observation observe() override { return state_.bits; }
  [[nodiscard]] bool solved() const;

  int size_;
  State state_;
};

}  // namespace qflint::envs
