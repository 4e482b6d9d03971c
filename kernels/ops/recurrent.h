// A recurrent layer, with PyTorch's equations and gate order. It runs over the tokens of sentences,
// or the steps of episodes. PyTorch's two biases are here the weights of two constant inputs of 1.
//
// LSTM (Hochreiter and Schmidhuber, 1997). A step is one matmul:
//
//   forward    v = (x, h', 1, 1)                  (z_i, z_f, z_g, z_o) = v W
//              i, f, o = sigmoid(z_i, z_f, z_o)   g = tanh(z_g)
//              c = f c' + i g                     h = o tanh(c)
//   backward   dc = dh o (1 - tanh^2 c) + carry   carry = f dc
//              dz = (dc g i (1 - i), dc c' f (1 - f), dc i (1 - g^2), dh tanh(c) o (1 - o))
//
// GRU (Cho et al., 2014). Its candidate n keeps the x and h' terms apart, so a step is two matmuls:
//
//   forward    v = (x, 1, h', 1)                  z = (a, b) = ((x, 1) W_x, (h', 1) W_h)
//              r, u = sigmoid(a + b)              n = tanh(a_n + r b_n)
//              h = (1 - u) n + u h'
//   backward   dh += carry                        carry = u dh
//              da_n = dh (1 - u) (1 - n^2)        db_n = r da_n
//              da_r = db_r = da_n b_n r (1 - r)   da_u = db_u = dh (h' - n) u (1 - u)
//
// A prime marks the previous step. In both, dh = hidden_grad + the next step's dh',
// (dx, dh') = dz W^T, and dW is the sum of v^T dz over the steps.
#pragma once

#include "kernels/ops/matrix.h"
#include "kernels/ops/sentences.h"
#include "kernels/ops/step_batch.h"
#include "qflint/settings.hpp"

namespace qflint::kernels {

struct RecurrentShape {
  /// One of a step's matmuls: `rows` values of v and rows of W from `first`, into z from `sums` on.
  struct Part {
    int first;
    int rows;
    int sums;
  };

  int inputs;
  int units;
  RecurrentCell cell = RecurrentCell::lstm;

  [[nodiscard]] QFLINT_HOST_DEVICE bool is_gru() const { return cell == RecurrentCell::gru; }

  /// W is [joined][gates], and z has `sums` values.
  [[nodiscard]] QFLINT_HOST_DEVICE int joined() const { return inputs + units + 2; }
  [[nodiscard]] QFLINT_HOST_DEVICE int gates() const { return (is_gru() ? 3 : 4) * units; }
  [[nodiscard]] QFLINT_HOST_DEVICE int sums() const { return parts() * gates(); }

  /// The offsets in v of h' and of the first bias input. The second bias input is v's last value.
  [[nodiscard]] QFLINT_HOST_DEVICE int hidden_at() const { return is_gru() ? inputs + 1 : inputs; }
  [[nodiscard]] QFLINT_HOST_DEVICE int bias_at() const { return is_gru() ? inputs : joined() - 2; }

  [[nodiscard]] QFLINT_HOST_DEVICE int parts() const { return is_gru() ? 2 : 1; }
  [[nodiscard]] QFLINT_HOST_DEVICE Part part(int index) const {
    if (index == 1) return {inputs + 1, units + 1, gates()};
    return {0, is_gru() ? inputs + 1 : joined(), 0};
  }

  /// The hidden state is h, then an LSTM's c. Its last `units` values, m, are c or a GRU's h.
  [[nodiscard]] QFLINT_HOST_DEVICE int state() const { return is_gru() ? units : 2 * units; }
};

/// What the forward pass saves for the backward pass, which overwrites it. Each array has
/// rows * steps slots, and each device chooses which step takes which slot.
struct RecurrentTape {
  float* joined;    ///< [slots][shape.joined()]: v
  float* gates;     ///< [slots][shape.sums()]: the gates, and later dz.
  float* previous;  ///< [slots][units]: m'
};

struct RecurrentLayer {
  RecurrentShape shape;
  const float* weights;  ///< [shape.joined()][shape.gates()]
  RecurrentTape tape;
};

/// The hidden state and episode boundaries of a sequence of steps. All is optional; text uses none.
///
/// A step flagged `starts` begins from a zero hidden state. A `skipped` step leaves the state
/// unchanged, and outputs the same h again. No gradient flows back past a start, or into a skipped
/// step or the burn-in.
struct Memory {
  const std::uint8_t* flags = nullptr;  ///< [rows][steps], of StepFlag.
  Matrix first = {};  ///< [rows][state]: the initial hidden state, or null for zeros.
  /// [rows * steps][state]: the state after each step. With one step it may alias `first`.
  Matrix after = {};
  int burn_in = 0;  ///< The initial steps of each row, which get no gradient.

  [[nodiscard]] QFLINT_HOST_DEVICE bool starts(std::ptrdiff_t position) const {
    return flags != nullptr && (flags[position] & StepFlag::starts) != 0;
  }
  [[nodiscard]] QFLINT_HOST_DEVICE bool skips(std::ptrdiff_t position) const {
    return flags != nullptr && (flags[position] & StepFlag::skipped) != 0;
  }
};

struct RecurrentForward {
  static constexpr const char* name = "recurrent_forward";

  Sentences sentences;
  RecurrentLayer layer;
  const float* input;        ///< [rows][steps][inputs]: x
  float* hidden;             ///< [rows][steps][units]: h
  bool for_backward = true;  ///< If not, the tape is only scratch.
  Memory memory = {};
};

struct RecurrentBackward {
  static constexpr const char* name = "recurrent_backward";

  Sentences sentences;
  RecurrentLayer layer;
  const float* hidden_grad;  ///< [rows][steps][units]: dL/dh, from the layer above alone.
  float* input_grad;         ///< [rows][steps][inputs], optional.
  float* weight_gradient;    ///< Like the weights. Overwritten, not added to.
  Memory memory = {};
};

}  // namespace qflint::kernels
