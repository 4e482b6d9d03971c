// The mean over a sentence's n unpadded steps. It is zero for an empty sentence.
//
//   forward    y = sum_t h_t / n
//   backward   dh_t = dy / n
#pragma once

#include "kernels/ops/sentences.h"

namespace qflint::kernels {

struct MeanPoolForward {
  static constexpr const char* name = "mean_pool_forward";

  Sentences sentences;
  int width;
  const float* input;  ///< [rows][steps][width]
  float* output;       ///< [rows][width]
};

struct MeanPoolBackward {
  static constexpr const char* name = "mean_pool_backward";

  Sentences sentences;
  int width;
  const float* output_grad;  ///< [rows][width]
  float* input_grad;         ///< [rows][steps][width]
};

}  // namespace qflint::kernels
