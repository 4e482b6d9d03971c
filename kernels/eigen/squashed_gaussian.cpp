#include "kernels/eigen/kernels.h"
#include "kernels/math/gaussian.h"

namespace qflint::kernels::eigen {

void run(const SquashedSample& op) {
  for (int row = 0; row < op.rows; ++row) squashed_sample_row(op, row);
}

void run(const SquashedBackward& op) {
  const float temperature = std::exp(*op.log_temperature);
  double log_probability = 0;
  for (int row = 0; row < op.sample.rows; ++row) {
    squashed_backward_row(op, row, temperature);
    log_probability += op.sample.log_probabilities[row];
  }
  *op.temperature_gradient =
      -static_cast<float>(log_probability / op.sample.rows + op.target_entropy);
}

}  // namespace qflint::kernels::eigen
