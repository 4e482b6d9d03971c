// Batches whose rows follow each other in time, for a recurrent network. Their rows are
// [sequences][steps]. A row that is not to be learnt from has a weight of 0, and some real slot.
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
  const float* states;   ///< [all the sequences][state_size], before each one's first step.
  float* chosen_states;  ///< [count][state_size]
  std::uint8_t* flags;   ///< These two are [rows].
  float* weights;
};

/// Makes a window of each slot that has been drawn (Kapturowski et al., 2019): `burn_in` steps that
/// lead up to it, and `length` steps from it on. Steps that its episode lacks are skipped.
///
/// The next observations are a sequence too, which is `n_step` ahead. Where that falls before the
/// window's first real step, its row has a shorter `span`, so that it too sees the episode's start.
///
/// With several `members`, so many rings in a row are one team's, and have taken the same steps.
/// Each gets a window at the drawn slot's time. The rows are [count][members][burn_in + length].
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
  float* weights;       ///< The drawn one, times (burn_in + length) / length; or 0.
  std::uint8_t* flags;  ///< Of StepFlag, only `skipped`.
  std::uint8_t* next_flags;

  [[nodiscard]] QFLINT_HOST_DEVICE int steps() const { return burn_in + length; }
};

/// A window's error is 0.9 of its largest |td_error| and 0.1 of their mean, among rows with weight.
struct WindowErrors {
  static constexpr const char* name = "window_errors";

  int count;
  int rows;              ///< Of each window.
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
  int stride = 1;  ///< From one row's weight to the next's.
};

}  // namespace qflint::kernels
