// Noisy layers (Fortunato et al., 2018). A dense layer has noise p on its inputs and q on its
// outputs, and each of its parameters has a learnt mean mu and standard deviation sigma:
//
//   forward    W = mu + sigma * outer(p, q)        b = mu + sigma * q
//   backward   dmu = dW                            dsigma = dW * outer(p, q)
//
// So one operation, ApplyNoise, serves both the forward and the backward pass.
#pragma once

#include "kernels/math/philox.h"
#include "kernels/ops/explore.h"

namespace qflint::kernels {

/// noise[i] = sign(n) sqrt|n|, where n = standard_normal(random_bits(draw, stream, i))
struct DrawNoise {
  static constexpr const char* name = "draw_noise";

  Draw draw;
  Stream stream;
  const ExplorationRates* rates;  ///< Optional. If its noise_scale is 0, so is the noise.
  int count;
  float* noise;
};

/// result = base + scale * the noise, for the weights and for the bias.
struct ApplyNoise {
  static constexpr const char* name = "apply_noise";

  struct Tensor {
    const float* base;  ///< Or null, for zeros.
    const float* scale;
    float* result;
  };

  int inputs;
  int outputs;
  const float* noise;  ///< p and then q.
  Tensor weights;      ///< [inputs][outputs]
  Tensor bias;         ///< [outputs]
};

}  // namespace qflint::kernels
