#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const ScaleBytes& op) {
  for (std::size_t i = 0; i < op.size; ++i)
    op.output[i] = static_cast<float>(op.input[i]) * op.scale;
}

}  // namespace qflint::kernels::eigen
