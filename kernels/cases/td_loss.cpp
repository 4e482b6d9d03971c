#include <algorithm>
#include <limits>

#include "kernels/cases/loss_statistics.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

struct TdCase {
  int rows;
  int actions;
  Loss loss = Loss::huber;
  bool double_q = false;
  bool masked = false;
  bool weighted = false;
  bool statistics = true;
  float limit = infinity;  ///< Of the target, either way.
};

/// What is not meant to be read is NaN or infinite, and the chooser has many ties.
struct TdBatch {
  TdBatch(Trial& trial, const TdCase& c)
      : size(static_cast<std::size_t>(c.rows) * c.actions),
        q(size, std::numeric_limits<float>::quiet_NaN()),
        next_q(trial.floats(size, -2, 2)),
        chooser(trial.floats(size, -4, 1)),
        returns(trial.floats(c.rows)),
        discounts(trial.floats(c.rows, 0.5, 1)),
        weights(c.weighted ? trial.floats(c.rows, 0, 1) : std::vector<float>(c.rows, 1)),
        actions(trial.indices(c.rows, c.actions)),
        masks(c.masked ? trial.bytes(size, 3) : std::vector<std::uint8_t>(size, 1)) {
    for (float& value : chooser) value = std::round(value);
    for (int row = 0; row < c.rows; ++row) {
      const int start = row * c.actions;
      q[start + actions[row]] = trial.uniform(-2, 2);
      if (c.masked && trial.chance(0.1)) std::fill_n(&masks[start], c.actions, 0);
      if (trial.chance(0.2)) {
        discounts[row] = 0;
        std::fill_n(&next_q[start], c.actions, infinity);
      }
    }
    if (!c.double_q) chooser = next_q;
  }

  [[nodiscard]] Expected td_error(const TdCase& c, int row) const {
    const int start = row * c.actions;
    int best = -1;
    for (int i = start; i < start + c.actions; ++i) {
      if (masks[i] != 0 && (best < 0 || chooser[i] > chooser[best])) best = i;
    }
    Sum target;
    target.add(returns[row]);
    if (discounts[row] != 0 && best >= 0) target.add(double{discounts[row]} * next_q[best]);
    const Expected y = target.total();
    Sum error;
    error.add(q[start + actions[row]]);
    error.add({-std::clamp<double>(y.value, -c.limit, c.limit), y.tolerance});
    return error.total();
  }

  std::size_t size;
  std::vector<float> q, next_q, chooser, returns, discounts, weights;
  std::vector<std::int32_t> actions;
  std::vector<std::uint8_t> masks;
};

double loss_of(Loss loss, double e) {
  if (loss == Loss::squared) return e * e;
  return std::abs(e) <= 1 ? e * e / 2 : std::abs(e) - 0.5;
}

void check_td_loss(Trial& trial, const TdCase& c) {
  const TdBatch batch(trial, c);
  const auto next_q = trial.input("next_q", batch.next_q);
  const auto td_errors = trial.output("td_errors", c.rows);
  const auto grad = trial.output("grad", batch.size);
  const ReportedLoss statistics(trial);
  trial.run(
      TdLoss{.rows = c.rows,
             .action_count = c.actions,
             .q = trial.input("q", batch.q).data(),
             .next_q = next_q.data(),
             .next_q_chooser = (c.double_q ? trial.input("chooser", batch.chooser) : next_q).data(),
             .next_masks = c.masked ? trial.input("next_masks", batch.masks).data() : nullptr,
             .actions = trial.input("actions", batch.actions).data(),
             .returns = trial.input("returns", batch.returns).data(),
             .discounts = trial.input("discounts", batch.discounts).data(),
             .weights = c.weighted ? trial.input("weights", batch.weights).data() : nullptr,
             .loss = c.loss,
             .target_min = -c.limit,
             .target_max = c.limit,
             .td_errors = td_errors.data(),
             .grad = grad.data(),
             .statistics = c.statistics ? statistics.data() : nullptr});

  std::vector<Expected> errors;
  std::vector<Expected> grads(batch.size);
  Sum loss;
  Sum q;
  Sum magnitude;
  for (int row = 0; row < c.rows; ++row) {
    const Expected e = errors.emplace_back(batch.td_error(c, row));
    const int taken = row * c.actions + batch.actions[row];
    const double share = double{batch.weights[row]} / c.rows;
    std::vector<double> at = {e.value};
    const double slope = finite_differences(at, [&] { return loss_of(c.loss, at[0]); })[0].value;
    // Neither loss curves by more than 2.
    grads[taken] = scaled({slope, 2 * e.tolerance}, share);
    loss.add(
        scaled({loss_of(c.loss, e.value), (std::abs(slope) + e.tolerance) * e.tolerance}, share));
    q.add(double{batch.q[taken]} / c.rows);
    magnitude.add(scaled({std::abs(e.value), e.tolerance}, 1.0 / c.rows));
  }
  expect(td_errors, errors);
  expect(grad, grads);
  if (c.statistics) statistics.expect_means(loss, q, magnitude);
}

}  // namespace

void add_td_loss(Table& table) {
  for (const auto& size : {std::array{1, 1}, {3, 65}, {17, 3}, {64, 4}, {65, 17}, {1100, 2}}) {
    const auto add = [&](const char* what, const TdCase& c) {
      table.add(TdLoss::name, fmt::format("{} rows of {} actions, {}", c.rows, c.actions, what),
                [=](Trial& trial) { check_td_loss(trial, c); });
    };
    const auto [rows, actions] = size;
    add("Huber", {rows, actions});
    add("squared, double, weighted", {.rows = rows,
                                      .actions = actions,
                                      .loss = Loss::squared,
                                      .double_q = true,
                                      .weighted = true});
    add("masked, clipped, no statistics",
        {.rows = rows, .actions = actions, .masked = true, .statistics = false, .limit = 0.75F});
    add("Huber, double, masked, weighted",
        {.rows = rows, .actions = actions, .double_q = true, .masked = true, .weighted = true});
  }
}

}  // namespace qflint::kernels::cases
