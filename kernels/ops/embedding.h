// An embedding table: a learnt vector for each token.
//
//   forward    x_t = table[token_t]
//   backward   dtable[w] = the sum of dx_t over the unpadded steps at which token_t = w
//
// Each of those sums has one writer and a fixed order, so the gradient is deterministic.
#pragma once

#include "kernels/ops/sentences.h"

namespace qflint::kernels {

struct EmbeddingForward {
  static constexpr const char* name = "embedding_forward";

  Sentences sentences;
  int width;
  const float* table;  ///< [words][width]
  float* output;       ///< [rows][steps][width]
};

struct EmbeddingBackward {
  static constexpr const char* name = "embedding_backward";

  Sentences sentences;
  int width;
  int words;                 ///< The vocabulary size.
  const float* output_grad;  ///< [rows][steps][width]
  float* table_gradient;     ///< [words][width]. Overwritten: zero for an unused token.
};

}  // namespace qflint::kernels
