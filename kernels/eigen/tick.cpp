#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const Tick& op) { ++*op.counter; }

}  // namespace qflint::kernels::eigen
