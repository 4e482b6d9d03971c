// A rollout is the latest few steps of every environment. Their contents are in a store, as a
// replay's are, and the rollout says in which slots.
#pragma once

#include <cstdint>

#include "kernels/math/philox.h"
#include "kernels/ops/store_steps.h"

namespace qflint::kernels {

/// Its samples are [steps][environments]. In each round, at least one was not skipped.
struct Rollout {
  int steps;
  int environments;
  std::int32_t* slots;  ///< -1 where the step was skipped.
  std::uint8_t* flags;  ///< Of StepFlag, only `starts` and `skipped`.

  [[nodiscard]] QFLINT_HOST_DEVICE int size() const { return steps * environments; }
};

/// An environment is given a Gaussian's sample clipped to its bounds, but the likelihood is that
/// of the sample. Both are [environments][size], and are of the latest draw.
struct ClippedSamples {
  int size = 0;  ///< 0 for none.
  float* clipped = nullptr;
  float* samples = nullptr;
};

/// Takes in the steps that have just been stored, as round `*rounds % steps`. A stored action that
/// is the clipped sample becomes the sample. For scaling rewards it also keeps
///
///   return = reward + (the episode starts ? 0 : gamma * return)
struct ExtendRollout {
  static constexpr const char* name = "extend_rollout";

  Rollout rollout;
  const std::uint64_t* rounds;
  const std::uint8_t* flags;  ///< [environments]
  ReplayBooks books;
  const float* rewards;  ///< These two are the store's.
  float* actions;
  ClippedSamples latest;
  float gamma;
  float* latest_returns;  ///< [environments]
  float* returns;         ///< [samples]
};

/// Takes samples `first` to `first + rows`, in the order that a draw shuffles them into, or with no
/// counter as they lie. In the place of one that was skipped it takes another at random.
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
