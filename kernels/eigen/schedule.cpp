#include "kernels/math/schedule.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const FollowSchedule& op) { follow(op); }
void run(const TargetClock& op) { follow(op); }

}  // namespace qflint::kernels::eigen
