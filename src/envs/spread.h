#pragma once

#include <array>
#include <complex>

#include "envs/builtin.h"

namespace qflint::envs {

/// simple_spread_v4 (Lowe et al., 2017), with continuous actions: three agents must cover three
/// landmarks without colliding. Each gives five values: nothing, left, right, down and up.
class Spread final : public BuiltinEnv {
 public:
  static constexpr int agents = 3;
  static constexpr int seen = 18;   ///< Values that each agent sees...
  static constexpr int pushes = 5;  ///< ...and gives.

  using Vector = std::complex<double>;
  using Vectors = std::array<Vector, agents>;
  using Pushes = std::array<float, std::size_t{agents} * pushes>;

  struct State {
    Vectors positions{};
    Vectors velocities{};
    Vectors landmarks{};
  };

  Spread();

  [[nodiscard]] ObservationSpace observation_space() const override;
  [[nodiscard]] std::optional<Picture> render() const override;
  State& state() { return state_; }

  /// Steers each agent to its own landmark, by the assignment of least total distance.
  [[nodiscard]] Pushes scripted_action() const;

 private:
  void start(Random& random) override;
  Outcome advance(Action action, Random& random) override;
  Observation observe() override;
  [[nodiscard]] Vectors forces(Action action) const;
  [[nodiscard]] double distance_to_nearest_agent(Vector landmark) const;

  State state_;
  std::array<float, std::size_t{agents} * seen> observation_{};
  std::array<float, agents> rewards_{};
};

}  // namespace qflint::envs
