#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {

void run(const MeanPoolForward& op) {
  auto means = matrix(op.output, op.sentences.rows, op.width);
  means.setZero();
  for (int row = 0; row < op.sentences.rows; ++row) {
    const int length = op.sentences.length(row);
    const auto h = matrix(op.input + op.sentences.position(row) * op.width, length, op.width);
    for (int t = 0; t < length; ++t) means.row(row) += h.row(t);
    if (length > 0) means.row(row) /= static_cast<float>(length);
  }
}

void run(const MeanPoolBackward& op) {
  const auto dy = matrix(op.output_grad, op.sentences.rows, op.width);
  for (int row = 0; row < op.sentences.rows; ++row) {
    const int length = op.sentences.length(row);
    auto dh = matrix(op.input_grad + op.sentences.position(row) * op.width, length, op.width);
    for (int t = 0; t < length; ++t) dh.row(t) = dy.row(row) * (1 / static_cast<float>(length));
  }
}

}  // namespace qflint::kernels::eigen
