#include "kernels/math/rescale.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const RescaleForward& op) {
  for (std::ptrdiff_t first = 0; first < op.rows * op.width; first += op.width) {
    for (int column = 0; column < op.width; ++column) {
      op.output[first + column] = rescale(op.rescaling, column, op.input[first + column]);
    }
  }
}

void run(const RescaleBackward& op) {
  for (std::ptrdiff_t first = 0; first < op.rows * op.width; first += op.width) {
    for (int column = 0; column < op.width; ++column) {
      const std::ptrdiff_t i = first + column;
      op.input_grad[i] = back_through(op.rescaling, column, op.output[i], op.grad[i]);
    }
  }
}

}  // namespace qflint::kernels::eigen
