// What the built-in environments share: seeding, the time limit, and the order of calls.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "kernels/random.h"
#include "qflint/env.hpp"

namespace qflint::envs {

using kernels::Random;

/// A task supplies `start`, `advance` and `observe`, and keeps all that changes in a plain struct.
class BuiltinEnv : public Env {
 public:
  [[nodiscard]] ActionSpace action_space() const final { return actions_; }

  Observation reset(std::optional<std::uint64_t> seed) final;

  /// As in Gymnasium, the step that reaches the time limit is truncated even if it also terminates,
  /// and real values are clipped to their bounds.
  Step step(Action action) final;

 protected:
  struct Outcome {
    float reward = 0;
    bool terminated = false;
    std::optional<bool> success = {};
    std::span<const float> rewards = {};  ///< With several agents, in place of `reward`.
    std::optional<bool> invalid = {};
  };

  BuiltinEnv(ActionSpace actions, int time_limit)
      : actions_(std::move(actions)), clipped_(actions_.low.size()), time_limit_(time_limit) {}

 private:
  struct Episode {
    Random random;
    int steps = 0;
    bool running = false;
  };

  virtual void start(Random& random) = 0;
  virtual Outcome advance(Action action, Random& random) = 0;
  virtual Observation observe() = 0;

  ActionSpace actions_;
  std::vector<float> clipped_;
  int time_limit_;
  Episode episode_;
};

}  // namespace qflint::envs
