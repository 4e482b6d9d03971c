#include "kernels/math/explore.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const EpsilonGreedy& op) {
  const ExplorationDraw draw(op.exploring);
  for (int row = 0; row < op.rows; ++row)
    choose_action(op, draw.rates.epsilon, row, draw.bits(row));
  *op.exploring.draws = draw.next_draw();
}

void run(const NoisyActions& op) {
  const ExplorationDraw draw(op.exploring);
  for (int row = 0; row < op.rows; ++row) {
    for (int column = 0; column < op.size; ++column) choose_value(op, draw, row, column);
  }
  *op.exploring.draws = draw.next_draw();
}

}  // namespace qflint::kernels::eigen
