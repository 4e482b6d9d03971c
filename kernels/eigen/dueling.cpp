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
  const auto q_delta = matrix(op.q_delta, op.rows, op.actions);
  auto streams_delta = matrix(op.streams_delta, op.rows, 1 + op.actions);
  for (int row = 0; row < op.rows; ++row) {
    const auto delta = q_delta.row(row).array();
    streams_delta(row, 0) = delta.sum();
    streams_delta.row(row).tail(op.actions) = delta - delta.mean();
  }
}

}  // namespace qflint::kernels::eigen
