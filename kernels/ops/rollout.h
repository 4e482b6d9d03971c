// A rollout is the latest few steps of every environment. The transitions are stored as in a replay
// buffer, and the rollout lists their slots.
#pragma once

#include <cstdint>

#include "kernels/math/philox.h"
#include "kernels/ops/store_steps.h"

namespace qflint::kernels {

/// Its samples are [steps][environments]. At each step, at least one environment was not skipped.
struct Rollout {
  int steps;
  int environments;
  std::int32_t* slots;  ///< -1 where the step was skipped.
  std::uint8_t* flags;  ///< Of StepFlag, only `starts` and `skipped`.

  [[nodiscard]] QFLINT_HOST_DEVICE int size() const { return steps * environments; }
};

/// An environment receives a Gaussian sample clipped to its bounds, but the log-probability is of
/// the unclipped sample. Both arrays are [environments][size], and hold the latest actions.
struct ClippedSamples {
  int size = 0;  ///< 0 for none.
  float* clipped = nullptr;
  float* samples = nullptr;
};

/// Appends the steps that have just been stored, as step `*rounds % steps`. A stored action that
/// equals the clipped sample is replaced by the unclipped one. For reward scaling it also keeps
///
///   return = reward + (the episode starts ? 0 : gamma * return)
struct ExtendRollout {
  static constexpr const char* name = "extend_rollout";

  Rollout rollout;
  const std::uint64_t* rounds;
  const std::uint8_t* flags;  ///< [environments]
  ReplayBooks books;
  const float* rewards;  ///< These two are the replay store's arrays, indexed by slot.
  float* actions;
  ClippedSamples latest;
  float gamma;
  float* latest_returns;  ///< [environments]
  float* returns;         ///< [samples]
};

/// Selects samples `first` to `first + rows` of a random permutation given by `draw`, or in their
/// own order if its counter is null. A skipped sample is replaced by another at random.
struct SelectMinibatch {
  static constexpr const char* name = "select_minibatch";

  Rollout rollout;
  Draw draw;
  int first;
  int rows;
  int columns;              ///< It may be 0.
  const float* estimates;   ///< [columns][samples]
  std::int32_t* slots;      ///< [rows]
  float* chosen_estimates;  ///< [columns][rows]
};

}  // namespace qflint::kernels
