#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "qflint/settings.hpp"
#include "qflint/space.hpp"
#include "qflint/transition.hpp"
#include "qflint/warning.hpp"

namespace qflint {

/// One part of a batch's observations, as [rows][stack][frame]. Only its type's pair is filled.
struct PartBatch {
  std::vector<float> observations, next_observations;
  std::vector<std::uint8_t> pixels, next_pixels;
  std::vector<std::int32_t> tokens, next_tokens;
};

/// Sampled transitions, one per row. The TD target of a row is return + discount * V(next).
struct Batch {
  int rows = 0;
  /// [rows][stack][frame]. Floats fill the first pair, bytes the second and text the third.
  std::vector<float> observations, next_observations;
  std::vector<std::uint8_t> pixels, next_pixels;
  std::vector<std::int32_t> tokens, next_tokens;
  std::vector<std::int32_t> actions;
  /// Continuous actions, in place of `actions`: [rows][action size], scaled to [-1, 1].
  std::vector<float> action_values;
  /// In a multi-agent task, `returns` and `discounts` are [rows][agents].
  std::vector<float> returns;            ///< The discounted sum of the m <= n_step rewards.
  std::vector<float> discounts;          ///< gamma^m, or 0 where the episode terminated.
  std::vector<std::uint8_t> next_masks;  ///< [rows][actions], if actions are masked.
  std::vector<float> weights;            ///< Importance weights.
  std::vector<std::int32_t> slots;  ///< With `tickets`, identifies the rows to `update_priorities`.
  std::vector<std::uint32_t> tickets;
  std::vector<PartBatch> parts = {};  ///< For observations with parts, in the space's order.
};

/// The fields mean what they do in an agent's settings.
struct ReplayOptions {
  std::int64_t seed = 0;
  int environments = 1;
  double gamma = 0.99;
  int batch_size = 64;
  FrameSettings frames = {};
  ReplaySettings replay = {};
  ComputeSettings compute = {.device = "cpu"};
  /// Required if `replay.first_priority` is td_error: writes the TD errors of new transitions.
  std::function<void(const Batch& batch, std::span<float> td_errors)> td_errors = {};
};

/// The agents' replay buffer, for use with a learning algorithm of your own.
class QFLINT_API Replay {
 public:
  Replay(const ObservationSpace& observations, const ActionSpace& actions,
         const ReplayOptions& options = {});
  Replay(Replay&& other) noexcept;
  Replay& operator=(Replay&& other) noexcept;
  ~Replay();

  /// A transition that does not start where the environment's last one ended starts a new episode.
  void add(const Transition& transition, int environment = 0);

  /// How many transitions can be sampled: their n-step window is complete and not yet overwritten.
  [[nodiscard]] int size() const;

  /// Draws a batch, which is valid until the next call. Schedules count each call as an update.
  const Batch& sample();

  /// Makes priorities from the TD errors of a batch, or of a copy of an earlier one. A transition
  /// that has been overwritten since is skipped.
  void update_priorities(const Batch& batch, std::span<const float> td_errors);

  /// The warnings so far.
  [[nodiscard]] std::vector<Warning> warnings() const;

 private:
  struct QFLINT_HIDDEN State;
  std::unique_ptr<State> state_;
};

}  // namespace qflint
