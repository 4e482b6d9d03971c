// Batches of consecutive steps, for a recurrent network. Their rows are [sequences][steps]. A row
// that is left out of the loss has a weight of 0, but still has a valid slot.
#pragma once

#include <cstdint>

#include "kernels/ops/matrix.h"
#include "kernels/ops/rollout.h"

namespace qflint::kernels {

/// Cuts a rollout into sequences of `length` steps, which are [steps / length][environments], and
/// takes `count` of them as SelectMinibatch takes samples. `minibatch.first` counts sequences too,
/// and its `rows` is count * length.
struct SelectSequences {
  static constexpr const char* name = "select_sequences";

  SelectMinibatch minibatch;
  int length;
  int state_size;
  const float* states;   ///< [all sequences][state_size]: each one's initial hidden state.
  float* chosen_states;  ///< [count][state_size]
  std::uint8_t* flags;   ///< These two are [rows].
  float* weights;
};

/// Builds a window around each sampled slot (Kapturowski et al., 2019): `burn_in` steps that lead
/// up to it, and `length` steps from it on. Steps outside its episode are flagged as skipped.
///
/// The next observations are a sequence too, `n_step` steps later. A skipped row before the
/// window's first valid step has a shorter span, so that it too covers the episode's start.
///
/// With several `members`, that many consecutive rings are one team's, and hold the same time
/// steps. Each gets a window at the sampled slot's time. The rows are [count][members][steps()].
struct SelectWindows {
  static constexpr const char* name = "select_windows";

  ReplayView replay;
  int count;
  int members;
  int burn_in;
  int length;
  int n_step;
  const std::int32_t* drawn;   ///< These three are [count].
  const float* drawn_weights;  ///< Optional.
  std::uint32_t* drawn_tickets;

  std::int32_t* slots;  ///< The rest are [rows].
  std::int32_t* spans;  ///< As in a Selection.
  float* weights;       ///< The sampled slot's weight times (burn_in + length) / length; or 0.
  std::uint8_t* flags;  ///< Of StepFlag, only `skipped`.
  std::uint8_t* next_flags;

  [[nodiscard]] QFLINT_HOST_DEVICE int steps() const { return burn_in + length; }
};

/// A window's error is 0.9 max |td_error| + 0.1 mean |td_error|, over its rows of nonzero weight.
struct WindowErrors {
  static constexpr const char* name = "window_errors";

  int count;
  int rows;              ///< Rows per window.
  const float* weights;  ///< These two are [count][rows].
  const float* td_errors;
  float* errors;  ///< [count]
};

/// values[row] *= weights[row]
struct WeighRows {
  static constexpr const char* name = "weigh_rows";

  int rows;
  int columns;
  Matrix values;
  const float* weights;
  int stride = 1;  ///< The distance between consecutive rows' weights.
};

}  // namespace qflint::kernels
