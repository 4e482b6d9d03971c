#include "kernels/math/step_environments.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const StepEnvironments& op) { step_rows(op, 0, op.batch.rows); }

}  // namespace qflint::kernels::eigen
