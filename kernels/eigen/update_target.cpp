#include "kernels/eigen/kernels.h"
#include "kernels/math/adam.h"

namespace qflint::kernels::eigen {

void run(const UpdateTarget& op) {
  const float tau = op.rate();
  if (tau == 0) return;
  for (std::size_t i = 0; i < op.size; ++i) op.target[i] = blend(op.target[i], op.online[i], tau);
}

}  // namespace qflint::kernels::eigen
