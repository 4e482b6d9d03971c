// The gradients of behaviour cloning. A batch's rows from `first` on are demonstrations, and the
// means below are over those.
#pragma once

#include <cstdint>

#include "kernels/ops/matrix.h"

namespace qflint::kernels {

/// For discrete actions: loss = weight * mean(-log softmax(Q(s))[a]), over the legal actions.
struct DiscreteCloningLoss {
  static constexpr const char* name = "clone_choices";

  int rows;
  int first;  ///< It equals `rows` if there are no demonstrations.
  int action_count;
  float weight;
  const float* q;               ///< [rows][action_count]
  const std::uint8_t* masks;    ///< Likewise, and optional.
  const std::int32_t* actions;  ///< [rows]
  bool accumulates;
  float* grad;  ///< Like `q`. Added to if `accumulates`, or else overwritten in every row.
};

inline constexpr float cloning_balance = 2.5F;

/// For continuous actions. An actor's loss L becomes k L + weight * mean((tanh z - a)^2), with the
/// constant k = 2.5 / (mean |Q| + 1e-6). So the balance does not depend on the reward scale
/// (Fujimoto and Gu, 2021). `anchor` weights the same cloning term over all rows.
struct ContinuousCloningLoss {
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
  Matrix grad;  ///< dL/dz, followed if `gaussian` by the grad of the log standard deviations.
  const float* anchor;  ///< [1], optional.
};

}  // namespace qflint::kernels
