// The gradients of behaviour cloning. A batch's rows from `first` on are demonstrations, and the
// means below are over those.
#pragma once

#include <cstdint>

#include "kernels/ops/matrix.h"

namespace qflint::kernels {

/// weight * mean(-log softmax(Q(s))[a]), over the legal actions.
struct CloneChoices {
  static constexpr const char* name = "clone_choices";

  int rows;
  int first;  ///< It may be `rows`.
  int action_count;
  float weight;
  const float* q;               ///< [rows][action_count]
  const std::uint8_t* masks;    ///< Likewise, and optional.
  const std::int32_t* actions;  ///< [rows]
  bool accumulates;
  float* grad;  ///< Like `q`. It is added to, or else overwritten in every row.
};

inline constexpr float cloning_balance = 2.5F;

/// An actor's loss L becomes k L + weight * mean((tanh z - a)^2), where k = 2.5 / (mean |Q| + 1e-6)
/// is held constant. So the balance does not depend on the rewards' size (Fujimoto and Gu, 2021).
/// An anchor adds the same term for every row, with a weight of its own.
struct CloneActions {
  static constexpr const char* name = "clone_actions";

  int rows;
  int first;
  int size;
  float weight;
  const float* q;  ///< [q_count]
  int q_count;
  bool gaussian;  ///< Whether `policy` holds z. If not, it holds tanh z.
  Matrix policy;  ///< These two are [rows][size].
  Matrix taken;
  Matrix grad;          ///< dL/dz; and after that, if it is gaussian, the log deviations' gradient.
  const float* anchor;  ///< [1], optional.
};

}  // namespace qflint::kernels
