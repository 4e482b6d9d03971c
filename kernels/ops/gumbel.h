// One agent's choice among `count` actions, as MADDPG learns it (Lowe et al., 2017). Its actor
// gives logits, and its critics see one-hot vectors. With u uniform in (0, 1), and over the legal
// actions:
//
//   z = logits - log(-log u)        action = one_hot(argmax z)        p = softmax(z)
//
// The gradient is taken as if the action were p (Jang et al., 2017). An agent with no legal action
// is absent, and is given them all.
#pragma once

#include <cstdint>

#include "kernels/math/philox.h"
#include "kernels/ops/explore.h"
#include "kernels/ops/matrix.h"

namespace qflint::kernels {

/// Where one agent's logits are, in a batch of a whole team's.
struct AgentLogits {
  int rows;
  int count;
  Matrix logits;              ///< [rows][count]
  const std::uint8_t* masks;  ///< [rows][mask_size], optional.
  int mask_size;
  /// The agent's first byte of a mask. Action a takes element row * mask_size + mask_start + a of a
  /// draw.
  int mask_start;
};

/// Turns the logits into one-hot actions, in place.
struct GumbelSample {
  static constexpr const char* name = "gumbel_sample";

  AgentLogits agent;
  Draw draw;     ///< Without a counter, z is just the logits.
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

/// For acting: with chance epsilon any legal action, and otherwise argmax z, whose noise is scaled
/// by noise_scale. It does not count the draw.
struct GumbelChoice {
  static constexpr const char* name = "gumbel_choice";

  Exploring exploring;  ///< A row has a mask only if its flag says so.
  AgentLogits agent;
  Matrix choices;       ///< [rows][1]: the index...
  Matrix unit_choices;  ///< ...and the same within [-1, 1], as a buffer keeps it.
};

/// From that form to one-hot actions.
struct OneHot {
  static constexpr const char* name = "one_hot";

  int rows;
  int count;
  Matrix unit_choices;
  Matrix actions;
};

}  // namespace qflint::kernels
