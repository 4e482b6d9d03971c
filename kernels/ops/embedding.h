// A learnt vector for each word.
//
//   forward    x_t = table[token_t]
//   backward   dtable[w] = the sum of dx_t over the real steps at which token_t = w
//
// Each of those sums has one owner and a fixed order, so the gradient's bits never vary.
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
  int words;                 ///< Every token is below this.
  const float* output_grad;  ///< [rows][steps][width]
  float* table_gradient;     ///< [words][width]. Overwritten: zero for a word that is absent.
};

}  // namespace qflint::kernels
