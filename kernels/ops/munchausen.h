// Munchausen targets (Vieillard et al., 2020). With pi = softmax(Q / T) over the legal actions:
//
//   soft_return = R + scale * max(T log pi(a | s), floor) + discount * T * entropy(pi(s'))
//
// The rest of the target is discount * sum pi(a' | s') Q(s', a'). With the entropy, that makes
// T logsumexp(Q(s') / T). Where the discount is 0, or no action is legal, pi(s') is all zeros.
#pragma once

#include <cstdint>

namespace qflint::kernels {

struct Munchausen {
  static constexpr const char* name = "munchausen";

  int rows;
  int action_count;
  float temperature;
  float scale;
  float floor;
  const float* q;               ///< These four are [rows][action_count].
  const float* next_q_chooser;  ///< The Q-values that define pi(s').
  const std::uint8_t* masks;    ///< Optional, together with `next_masks`.
  const std::uint8_t* next_masks;
  const std::int32_t* actions;  ///< These three are [rows].
  const float* returns;
  const float* discounts;
  /// [rows][action_count], optional. With it, the rest of the target is added too.
  const float* next_q;

  float* soft_returns;  ///< [rows]
  float* next_policy;   ///< [rows][action_count]
};

}  // namespace qflint::kernels
