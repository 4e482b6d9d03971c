// Layer normalisation (Ba, Kiros and Hinton, 2016), over each row. With means taken along the row:
//
//   forward    s = 1 / sqrt(mean (x - mean x)^2 + 1e-5)        n = (x - mean x) s
//              y = f(n weight + bias)
//   backward   g = grad weight                                 where grad = dL/dz
//              dx = s (g - mean g - n mean (g n))
//              dweight = sum over rows of grad n               dbias = sum over rows of grad
//
// The mean is computed on x - x[0]. So a large offset costs no precision, and a constant row gives
// exactly n = 0.
#pragma once

#include <cstddef>

#include "qflint/settings.hpp"

namespace qflint::kernels {

inline constexpr float layer_norm_epsilon = 1e-5F;

/// The statistics of a row that the forward pass saves for the backward pass.
struct RowMoments {
  float mean;   ///< The mean of x - x[0].
  float scale;  ///< s. It is NaN if the variance overflows, which makes divergence visible.
};

struct LayerNormForward {
  static constexpr const char* name = "layer_norm_forward";

  Activation activation;  ///< It must be fusable.
  std::ptrdiff_t rows;
  int width;
  const float* input;   ///< [rows][width]
  const float* weight;  ///< [width]
  const float* bias;    ///< [width]
  float* output;        ///< [rows][width]
  RowMoments* moments;  ///< [rows]
};

struct LayerNormBackward {
  static constexpr const char* name = "layer_norm_backward";

  std::ptrdiff_t rows;
  int width;
  const float* input;
  const float* weight;
  const RowMoments* moments;
  const float* grad;       ///< [rows][width]
  float* input_grad;       ///< Likewise; optional.
  float* weight_gradient;  ///< These two are overwritten. Both may be null, but not just one.
  float* bias_gradient;
};

}  // namespace qflint::kernels
