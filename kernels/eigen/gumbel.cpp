#include "kernels/math/gumbel.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const GumbelSample& op) {
  for (int row = 0; row < op.agent.rows; ++row) gumbel_sample_row(op, row);
}

void run(const GumbelBackward& op) {
  for (int row = 0; row < op.rows; ++row) gumbel_backward_row(op, row);
}

void run(const GumbelChoice& op) {
  const ExplorationDraw draw(op.exploring);
  for (int row = 0; row < op.agent.rows; ++row) gumbel_choice_row(op, draw, row);
}

void run(const OneHot& op) {
  for (int row = 0; row < op.rows; ++row) {
    for (int action = 0; action < op.count; ++action) one_hot_value(op, row, action);
  }
}

}  // namespace qflint::kernels::eigen
