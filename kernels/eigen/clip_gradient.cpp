#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"
#include "kernels/math/adam.h"

namespace qflint::kernels::eigen {

void run(const ClipGradient& op) {
  const double sum_of_squares = array(op.gradients, op.size).cast<double>().square().sum();
  *op.scale = clip_scale(static_cast<float>(sum_of_squares), op.max_norm);
}

}  // namespace qflint::kernels::eigen
