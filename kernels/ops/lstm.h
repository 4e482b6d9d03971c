// Long short-term memory (Hochreiter and Schmidhuber, 1997), in PyTorch's form and order of gates.
// PyTorch learns two biases. They are the weights of two inputs that are always 1, so a step is one
// product. From h = c = 0:
//
//   forward    v_t = (x_t, h_t-1, 1, 1)             (z_i, z_f, z_g, z_o) = v_t W
//              i, f, o = sigmoid(z_i, z_f, z_o)     g = tanh(z_g)
//              c_t = f c_t-1 + i g                  h_t = o tanh(c_t)
//
//   backward   dh = hidden_grad_t + what step t + 1 passed back
//              dc = dh o (1 - tanh^2 c_t) + f_t+1 dc_t+1
//              dz = (dc g i (1 - i), dc c_t-1 f (1 - f), dc i (1 - g^2), dh tanh(c_t) o (1 - o))
//              (dx_t, what is passed back) = dz W^T
//              dW = the sum of v_t^T dz over all real steps
#pragma once

#include "kernels/ops/sentences.h"

namespace qflint::kernels {

struct LstmShape {
  static constexpr int biases = 2;

  int inputs;
  int units;

  /// The sizes of v and of z.
  [[nodiscard]] QFLINT_HOST_DEVICE int joined() const { return inputs + units + biases; }
  [[nodiscard]] QFLINT_HOST_DEVICE int gates() const { return 4 * units; }
};

/// What the forward pass leaves for the backward pass, which uses it up. Each array has a slot for
/// each of rows * steps, and which step takes which slot is the device's own affair.
struct LstmTape {
  float* joined;  ///< [slots][shape.joined()]: v
  float* gates;   ///< [slots][shape.gates()]: i, f, g and o; and later dz.
  float* cells;   ///< [slots][units]: c
};

struct LstmLayer {
  LstmShape shape;
  const float* weights;  ///< [shape.joined()][shape.gates()]
  LstmTape tape;
};

struct LstmForward {
  static constexpr const char* name = "lstm_forward";

  Sentences sentences;
  LstmLayer layer;
  const float* input;        ///< [rows][steps][inputs]: x
  float* hidden;             ///< [rows][steps][units]: h
  bool for_backward = true;  ///< If not, the tape is only scratch.
};

struct LstmBackward {
  static constexpr const char* name = "lstm_backward";

  Sentences sentences;
  LstmLayer layer;
  const float* hidden_grad;  ///< [rows][steps][units]: dL/dh, from the layer above alone.
  float* input_grad;         ///< [rows][steps][inputs]
  float* weight_gradient;    ///< Like the weights. Overwritten, not added to.
};

}  // namespace qflint::kernels
