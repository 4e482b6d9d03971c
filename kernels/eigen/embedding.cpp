#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {

void run(const EmbeddingForward& op) {
  for (std::ptrdiff_t at = 0; at < op.sentences.positions(); ++at) {
    const std::ptrdiff_t word = op.sentences.tokens[at];
    if (word == padding_token) continue;
    array(op.output + at * op.width, op.width) = array(op.table + word * op.width, op.width);
  }
}

void run(const EmbeddingBackward& op) {
  auto gradient = matrix(op.table_gradient, op.words, op.width);
  gradient.setZero();
  for (std::ptrdiff_t at = 0; at < op.sentences.positions(); ++at) {
    const int word = op.sentences.tokens[at];
    if (word == padding_token) continue;
    gradient.row(word) += matrix(op.output_grad + at * op.width, 1, op.width).row(0);
  }
}

}  // namespace qflint::kernels::eigen
