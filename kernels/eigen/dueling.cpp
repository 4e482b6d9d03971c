#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {

void run(const DuelingForward& op) {
  const auto streams = matrix(op.streams, op.rows, 1 + op.actions);
  auto q = matrix(op.q, op.rows, op.actions);
  for (int row = 0; row < op.rows; ++row) {
    const float value = streams(row, 0);
    const auto advantages = streams.row(row).tail(op.actions).array();
    q.row(row) = value + (advantages - advantages.mean());
  }
}

void run(const DuelingBackward& op) {
  const auto q_grad = matrix(op.q_grad, op.rows, op.actions);
  auto streams_grad = matrix(op.streams_grad, op.rows, 1 + op.actions);
  for (int row = 0; row < op.rows; ++row) {
    const auto grad = q_grad.row(row).array();
    streams_grad(row, 0) = grad.sum();
    streams_grad.row(row).tail(op.actions) = grad - grad.mean();
  }
}

}  // namespace qflint::kernels::eigen
