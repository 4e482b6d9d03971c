#include "kernels/eigen/kernels.h"
#include "kernels/math/gaussian.h"

namespace qflint::kernels::eigen {

void run(const SquashedSample& op) {
  for (int row = 0; row < op.rows; ++row) squashed_sample_row(op, row);
}

void run(const SquashedBackward& op) {
  const float temperature = std::exp(*op.log_temperature);
  double shortfall = 0;
  for (int row = 0; row < op.sample.rows; ++row) {
    squashed_backward_row(op, row, temperature);
    shortfall += entropy_shortfall(op, row);
  }
  *op.temperature_gradient = -static_cast<float>(shortfall / op.sample.rows);
}

}  // namespace qflint::kernels::eigen
