#include "kernels/math/tally_episodes.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const TallyEpisodes& op) {
  const TallyEpisodes own = op;  // A local copy, which no store can alias.
  int ended = 0;
  for (int row = 0; row < own.rows; ++row) ended += tally_row(own, row);
  if (own.all_rows > 0) ended = 0;
  for (int row = 0; row < own.all_rows; ++row)
    ended += (own.all_flags[row] & StepFlag::ended) != 0 ? 1 : 0;
  op.counts->steps += op.all_rows > 0 ? op.all_rows : op.rows;
  op.counts->episodes += ended;
}

}  // namespace qflint::kernels::eigen
