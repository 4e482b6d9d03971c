#include "kernels/cases/loss_statistics.h"
#include "kernels/cases/softmax.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

struct QuantileCase {
  int rows;
  int groups;
  int quantiles;
  int targets;
  bool critics;  ///< All the groups learn, with weights and statistics.
};

/// One pair's loss, and its slope by the prediction.
std::array<Expected, 2> pinball(double tau, double prediction, double target) {
  const double u = target - prediction;
  const double side = std::abs(tau - (u < 0 ? 1 : 0));
  const double huber = std::abs(u) <= 1 ? u * u / 2 : std::abs(u) - 0.5;
  const double slope = -std::clamp(u, -1.0, 1.0);
  return {Expected{side * huber, 4 * ulp * huber}, {side * slope, 4 * ulp * std::abs(slope)}};
}

void check_quantile_loss(Trial& trial, const QuantileCase& c) {
  const std::size_t rows = c.rows;
  const std::vector<float> predictions = trial.floats(rows * c.groups * c.quantiles, -2, 2);
  const std::vector<float> targets = trial.floats(rows * c.targets, -2, 2);
  const std::vector<float> weights = c.critics ? trial.floats(rows, 0, 1) : std::vector(rows, 1.0F);
  const std::vector<std::int32_t> actions = trial.indices(rows, c.groups);
  const float scale = c.critics ? 0.25F : 1;
  const auto td_errors = trial.output("td_errors", rows);
  const auto grad = trial.output("grad", predictions.size());
  const ReportedLoss statistics(trial);
  trial.run(QuantileLoss{
      c.rows, c.groups, c.quantiles, c.targets, trial.input("predictions", predictions).data(),
      given_if(!c.critics, trial, "actions", actions), trial.input("targets", targets).data(),
      given_if(c.critics, trial, "weights", weights), scale, td_errors.data(), grad.data(),
      c.critics ? statistics.data() : nullptr});

  std::vector<Sum> errors(rows);
  std::vector<Sum> grads(predictions.size());
  Sum q;
  const double per_pair = double{scale} / c.targets;
  for (int i = 0; i < std::ssize(predictions); ++i) {
    const int group = i / c.quantiles;
    const int row = group / c.groups;
    if (!c.critics && group % c.groups != actions[row]) continue;
    q.add(predictions[i] / static_cast<double>(predictions.size()));
    for (const float target : row_in(targets, row, c.targets)) {
      const auto [loss, slope] =
          pinball((i % c.quantiles + 0.5) / c.quantiles, predictions[i], target);
      errors[row].add(scaled(loss, per_pair));
      grads[i].add(scaled(slope, per_pair * weights[row] / c.rows));
    }
  }
  expect(td_errors, totals(errors));
  expect(grad, totals(grads));
  Sum loss;
  Sum magnitude;
  for (int row = 0; row < c.rows; ++row) {
    loss.add(scaled(errors[row].total(), double{weights[row]} / c.rows));
    magnitude.add(scaled(errors[row].total(), 1.0 / c.rows));
  }
  if (c.critics) statistics.expect_means(loss, q, magnitude);
}

}  // namespace

void add_quantile_loss(Table& table) {
  for (const auto& size :
       {std::array{1, 1, 1, 1}, {17, 3, 3, 5}, {33, 2, 25, 46}, {3, 6, 65, 65}, {130, 2, 2, 2}}) {
    for (const bool critics : {false, true}) {
      const QuantileCase c = {size[0], size[1], size[2], size[3], critics};
      table.add(QuantileLoss::name,
                fmt::format("{} rows of {} {} of {} quantiles, to {}", c.rows, c.groups,
                            critics ? "critics" : "actions", c.quantiles, c.targets),
                [=](Trial& trial) { check_quantile_loss(trial, c); });
    }
  }
}

}  // namespace qflint::kernels::cases
