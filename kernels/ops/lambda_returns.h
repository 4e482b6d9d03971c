// The lambda-return of each sample of a rollout, computed backwards in time. With V' the value of
// the state after step t, and g the discount, which is 0 at a termination:
//
//   G_t = r_t + g ((1 - lambda) V' + lambda G_t+1)      within an episode
//   G_t = r_t + g V'                                    at its last step, or at the rollout's
//   A_t = G_t - V(s_t)
//
// With V' from a critic, A is the generalised advantage estimate (Schulman et al., 2016). With V'
// the highest Q, G is the target of Q(lambda) (Peng and Williams, 1996).
#pragma once

#include <cstdint>

#include "kernels/ops/rollout.h"

namespace qflint::kernels {

/// A scaled reward is clipped to plus or minus this.
inline constexpr float scaled_reward_limit = 10;

/// A skipped sample gets zeros, and the recursion passes over it.
struct LambdaReturns {
  static constexpr const char* name = "lambda_returns";

  Rollout rollout;
  const float* rewards;  ///< These two are the replay store's arrays, indexed by slot.
  const std::uint8_t* terminated;
  const float* reward_scale;  ///< [1], optional.
  float gamma;
  float lambda;
  const float* values;  ///< The rest are [samples].
  const float* next_values;
  float* targets;
  float* advantages;
};

/// value = the highest Q of a legal action, or 0 if there is none.
struct BestValues {
  static constexpr const char* name = "best_values";

  int rows;
  int action_count;
  const float* q;             ///< [rows][action_count]
  const std::uint8_t* masks;  ///< Likewise, and optional.
  float* values;              ///< [rows]
};

}  // namespace qflint::kernels
