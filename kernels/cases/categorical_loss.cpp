#include <limits>

#include "kernels/cases/loss_statistics.h"
#include "kernels/cases/softmax.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// The other actions' logits are NaN.
void check_categorical_loss(Trial& trial, int rows, int actions, int count, bool weighted) {
  const Atoms atoms = {count, true, -3, 7};
  const std::vector<std::int32_t> taken = trial.indices(rows, actions);
  const std::vector<float> weights = weighted ? trial.floats(rows, 0, 1) : std::vector(rows, 1.0F);
  std::vector logits(taken.size() * actions * count, std::numeric_limits<float>::quiet_NaN());
  std::vector<float> targets;
  std::vector<Expected> grads(logits.size());
  std::vector<Sum> errors(rows);
  Sum loss;
  Sum q;
  Sum magnitude;
  for (int row = 0; row < rows; ++row) {
    const std::vector<float> own = trial.floats(count, 95, 105);
    const std::vector<double> log_p = log_softmax_of(own);
    const std::vector<double> log_m = log_softmax_of(trial.floats(count, -9, 9));
    const double share = double{weights[row]} / rows;
    for (int i = 0; i < count; ++i) {
      const int at = (row * actions + taken[row]) * count + i;
      logits[at] = own[i];
      const float m = targets.emplace_back(static_cast<float>(std::exp(log_m[i])));
      errors[row].add(scaled(log_probability_of(log_p[i], count), -m));
      Sum slope;
      slope.add(probability_of(log_p[i], count));
      slope.add(-m);
      grads[at] = scaled(slope.total(), share);
    }
    loss.add(scaled(errors[row].total(), share));
    q.add(scaled(mean_of(atoms, own), 1.0 / rows));
    magnitude.add(scaled(errors[row].total(), 1.0 / rows));
  }

  const auto td_errors = trial.output("td_errors", rows);
  const auto grad = trial.output("grad", logits.size());
  const ReportedLoss statistics(trial);
  trial.run(CategoricalLoss{atoms, rows, actions, trial.input("logits", logits).data(),
                            trial.input("actions", taken).data(),
                            trial.input("targets", targets).data(),
                            given_if(weighted, trial, "weights", weights), td_errors.data(),
                            grad.data(), weighted ? statistics.data() : nullptr});
  expect(td_errors, totals(errors));
  expect(grad, grads);
  if (weighted) statistics.expect_means(loss, q, magnitude);
}

}  // namespace

void add_categorical_loss(Table& table) {
  for (const auto& size :
       {std::array{1, 1, 2}, {17, 3, 3}, {33, 6, 51}, {2, 2, max_atoms}, {130, 2, 17}}) {
    for (const bool weighted : {false, true}) {
      table.add(CategoricalLoss::name,
                fmt::format("{} rows of {} actions of {} atoms{}", size[0], size[1], size[2],
                            weighted ? ", weighted" : ""),
                [=](Trial& trial) {
                  check_categorical_loss(trial, size[0], size[1], size[2], weighted);
                });
    }
  }
}

}  // namespace qflint::kernels::cases
