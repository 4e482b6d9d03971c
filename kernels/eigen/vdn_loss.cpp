#include "kernels/math/vdn_loss.h"

#include "kernels/eigen/kernels.h"
#include "kernels/eigen/loss_sums.h"

namespace qflint::kernels::eigen {

void run(const VdnLoss& op) {
  LossSums sums;
  for (int team = 0; team < op.teams(); ++team) {
    const auto [loss, q, td_error] = vdn_team_loss(op, team);
    sums.add(loss, q, td_error);
  }
  sums.report(op.teams(), op.statistics);
}

}  // namespace qflint::kernels::eigen
