// A stack of dense layers. With x the layer's input, one example per row:
//
//   forward    z = x W + b          y = f(z)
//   backward   dW = x^T grad       db = sum over rows of grad       where grad = dL/dz
//              grad of the layer below = (grad W^T) * f'(its z)
#pragma once

#include <cstdint>
#include <span>

#include "kernels/ops/matrix.h"
#include "qflint/settings.hpp"

namespace qflint::kernels {

inline constexpr int max_dense_layers = 16;

struct DenseLayer {
  int inputs;
  int outputs;
  Activation activation;
  const float* weights;              ///< [inputs][outputs]: PyTorch's, transposed.
  const float* bias;                 ///< [outputs]
  Matrix output;                     ///< [rows][outputs]: y
  Matrix grad = {};                  ///< [rows][outputs]: dL/dz
  float* weight_gradient = nullptr;  ///< Overwritten, not added to.
  float* bias_gradient = nullptr;
};

/// Writes every layer's `output`.
struct DenseForward {
  static constexpr const char* name = "dense_forward";

  std::span<const DenseLayer> layers;  ///< In host memory, which outlives any recording.
  Matrix input;                        ///< [rows][layers[0].inputs]
  int rows;
  /// [rows], optional: the only column of each row of the last layer that will be read, as for
  /// Q(s, a). A device may leave the other columns unwritten.
  const std::int32_t* only_column = nullptr;
  /// False if no backward pass follows. A device may then leave anything in the hidden outputs.
  bool keeps_hidden = true;
};

/// From the last layer's `grad`, writes the other layers' `grad` and the gradients requested below.
struct DenseBackward {
  static constexpr const char* name = "dense_backward";

  std::span<const DenseLayer> layers;
  Matrix input;
  int rows;
  /// [rows], optional. A promise that each row of the last `grad` is zero outside this column.
  const std::int32_t* only_column = nullptr;
  bool parameter_gradients = true;

  /// [rows][input_count], optional: dL/dz of the layer that produced the input's columns from
  /// `input_begin` on, whose activation is `input_activation`.
  Matrix input_grad = {};
  int input_begin = 0;
  int input_count = 0;
  Activation input_activation = Activation::identity;
};

}  // namespace qflint::kernels
