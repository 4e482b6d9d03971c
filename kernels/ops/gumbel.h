// Gumbel-softmax over one agent's `count` discrete actions, as in MADDPG (Lowe et al., 2017). Its
// actor outputs logits, and its critics see one-hot vectors. With u uniform in (0, 1), and over the
// legal actions:
//
//   z = logits - log(-log u)        action = one_hot(argmax z)        p = softmax(z)
//
// The straight-through gradient treats the action as p (Jang et al., 2017). An agent with no legal
// action is absent, and all its actions are treated as legal.
#pragma once

#include <cstdint>

#include "kernels/math/philox.h"
#include "kernels/ops/explore.h"
#include "kernels/ops/matrix.h"

namespace qflint::kernels {

/// One agent's logits and masks, within a multi-agent batch.
struct AgentLogits {
  int rows;
  int count;
  Matrix logits;              ///< [rows][count]
  const std::uint8_t* masks;  ///< [rows][mask_size], optional.
  int mask_size;
  /// The agent's offset within a row of `masks`. The noise of action a is element row * mask_size +
  /// mask_start + a of the random draw.
  int mask_start;
};

/// Turns the logits into one-hot actions, in place.
struct GumbelSample {
  static constexpr const char* name = "gumbel_sample";

  AgentLogits agent;
  Draw draw;     ///< If its counter is null there is no noise: z = logits.
  float* saved;  ///< [rows][the logits, p], optional.
};

/// Turns dL/daction into dL/dlogits, in place, and adds the gradient of penalty * mean(logits^2).
struct GumbelBackward {
  static constexpr const char* name = "gumbel_backward";

  int rows;
  int count;
  const float* saved;
  float penalty;
  Matrix grad;
};

/// For acting: with probability epsilon a random legal action, and otherwise argmax z, whose noise
/// is scaled by noise_scale. It does not increment `exploring.draws`.
struct GumbelChoice {
  static constexpr const char* name = "gumbel_choice";

  Exploring exploring;  ///< A row has a mask only if its flag says so.
  AgentLogits agent;
  Matrix choices;       ///< [rows][1]: the action's index.
  Matrix unit_choices;  ///< The index rescaled to [-1, 1], as the replay buffer stores it.
};

/// Converts action indices that are rescaled to [-1, 1] into one-hot vectors.
struct OneHot {
  static constexpr const char* name = "one_hot";

  int rows;
  int count;
  Matrix unit_choices;
  Matrix actions;
};

}  // namespace qflint::kernels
