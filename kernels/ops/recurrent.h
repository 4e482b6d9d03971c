// A recurrent layer, in PyTorch's forms and orders of gates. It reads the words of sentences, or
// the steps of episodes. PyTorch learns two biases, which here are the weights of inputs that
// are 1.
//
// LSTM (Hochreiter and Schmidhuber, 1997). A step is one matmul:
//
//   forward    v = (x, h', 1, 1)                  (z_i, z_f, z_g, z_o) = v W
//              i, f, o = sigmoid(z_i, z_f, z_o)   g = tanh(z_g)
//              c = f c' + i g                     h = o tanh(c)
//   backward   dc = dh o (1 - tanh^2 c) + carry   carry = f dc
//              dz = (dc g i (1 - i), dc c' f (1 - f), dc i (1 - g^2), dh tanh(c) o (1 - o))
//
// GRU (Cho et al., 2014). Its candidate n keeps the sums of x and h' apart, so a step is two:
//
//   forward    v = (x, 1, h', 1)                  z = (a, b) = ((x, 1) W_x, (h', 1) W_h)
//              r, u = sigmoid(a + b)              n = tanh(a_n + r b_n)
//              h = (1 - u) n + u h'
//   backward   dh += carry                        carry = u dh
//              da_n = dh (1 - u) (1 - n^2)        db_n = r da_n
//              da_r = db_r = da_n b_n r (1 - r)   da_u = db_u = dh (h' - n) u (1 - u)
//
// A prime marks the step before. In both, dh = hidden_grad + what the next step passed back,
// (dx, what is passed back) = dz W^T, and dW is the sum of v^T dz over the steps.
#pragma once

#include "kernels/ops/matrix.h"
#include "kernels/ops/sentences.h"
#include "kernels/ops/step_batch.h"
#include "qflint/settings.hpp"

namespace qflint::kernels {

struct RecurrentShape {
  /// One of a step's matmuls: some of v and the same rows of W, and where its sums start in z.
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

  /// Places in v. The second bias is its last.
  [[nodiscard]] QFLINT_HOST_DEVICE int hidden_at() const { return is_gru() ? inputs + 1 : inputs; }
  [[nodiscard]] QFLINT_HOST_DEVICE int bias_at() const { return is_gru() ? inputs : joined() - 2; }

  [[nodiscard]] QFLINT_HOST_DEVICE int parts() const { return is_gru() ? 2 : 1; }
  [[nodiscard]] QFLINT_HOST_DEVICE Part part(int index) const {
    if (index == 1) return {inputs + 1, units + 1, gates()};
    return {0, is_gru() ? inputs + 1 : joined(), 0};
  }

  /// A state is h, and then an LSTM's c. Its last `units` values are the cell's own memory, m.
  [[nodiscard]] QFLINT_HOST_DEVICE int state() const { return is_gru() ? units : 2 * units; }
};

/// What the forward pass leaves for the backward pass, which uses it up. Each array has a slot for
/// each of rows * steps, and which step takes which slot is the device's own affair.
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

/// What ties steps to their episodes. All of it is optional, and a sentence has none.
///
/// A step that `starts` has a state of zeros before it. One that is `skipped` leaves the state as
/// it is, and gives its h again. No gradient crosses the first, or enters the second or the
/// burn-in.
struct Memory {
  const std::uint8_t* flags = nullptr;  ///< [rows][steps], of StepFlag.
  Matrix first = {};  ///< [rows][state], before the first step. Without it, zeros.
  Matrix after = {};  ///< [rows * steps][state]. With one step it may be `first` itself.
  int burn_in = 0;    ///< The first steps of each row.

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
