#include "kernels/math/adam.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const Adam& op) {
  const AdamStep step = adam_step(op);
  for (std::size_t i = 0; i < op.size; ++i) {
    adam_update(step, op.gradients[i], op.parameters[i], op.first_moments[i], op.second_moments[i]);
    if (step.tau != 0) op.target[i] = blend(op.target[i], op.parameters[i], step.tau);
  }
}

}  // namespace qflint::kernels::eigen
