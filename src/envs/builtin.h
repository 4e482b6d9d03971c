// What the built-in environments share: seeding, the time limit, and the order of calls.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/math/philox.h"
#include "qflint/env.hpp"

namespace qflint::envs {

using kernels::Random;

/// A subclass implements `start`, `advance` and `observe`. `start` must clear all state from
/// earlier episodes, unless `carries_over`.
class BuiltinEnv : public Env {
 public:
  [[nodiscard]] ActionSpace action_space() const final { return actions_; }

  Observation reset(std::optional<std::uint64_t> seed) final;

  /// As in Gymnasium, the step that reaches the time limit is truncated even if it also terminates,
  /// and continuous actions are clipped to their bounds.
  Step step(Action action) final;

  /// The saved state is the RNG state at the episode's start, and the actions since. It is restored
  /// by replaying them, so it can omit nothing and cannot describe an impossible state. A task that
  /// has run on a device starts from a snapshot of its state instead.
  [[nodiscard]] std::optional<std::string> save_state() const final;
  void restore_state(std::string_view state) final;

 protected:
  struct Outcome {
    float reward = 0;
    bool terminated = false;
    std::optional<bool> success = {};
    std::span<const float> rewards = {};  ///< One per agent, in place of `reward`.
    std::optional<bool> invalid = {};
  };

  struct Episode {
    Random random;
    int steps = 0;
    bool running = false;
  };

  BuiltinEnv(ActionSpace actions, int time_limit);

  /// Continues from the middle of an episode. `task` is the state that the subclass already holds.
  void start_from(const Episode& episode, std::span<const std::byte> task);
  [[nodiscard]] const Episode& episode() const { return episode_; }

 private:
  /// The task's state as bytes, for snapshots. Empty if the task does not support them.
  virtual std::span<std::byte> task_state() { return {}; }
  /// Whether an episode's start can depend on earlier ones, as in a user's task.
  [[nodiscard]] virtual bool carries_over() const { return false; }

  virtual void start(Random& random) = 0;
  virtual Outcome advance(Action action, Random& random) = 0;
  virtual Observation observe() = 0;

  Observation begin_episode(Random random);
  void take_start(std::string_view& state);
  [[nodiscard]] std::size_t action_bytes() const;

  ActionSpace actions_;
  std::vector<float> clipped_;
  int time_limit_;
  Episode episode_;
  /// The RNG's seed and draw count, in 8 bytes each, and then the actions. A snapshot has the step
  /// count, a flag and the task's state between those, and is recognised by its odd size.
  std::string history_;
};

}  // namespace qflint::envs
