#include "kernels/cases/softmax.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

constexpr float cloning_weight = 0.75F;

/// One that accumulates has masks too.
void check_clone_choices(Trial& trial, int rows, int first, int count, bool accumulates) {
  const std::vector<float> q = trial.floats(static_cast<std::size_t>(rows) * count, 95, 105);
  const std::vector<float> before = trial.floats(q.size());
  const std::vector<std::int32_t> actions = trial.indices(rows, count);
  std::vector masks =
      accumulates ? trial.bytes(q.size(), 2) : std::vector<std::uint8_t>(q.size(), 1);
  std::vector<Sum> expected(q.size());
  for (std::ptrdiff_t row = 0; row < rows; ++row) {
    masks[row * count + actions[row]] = 1;
    const std::vector log_p = log_softmax_of(row_in(q, row, count), 1, &masks[row * count]);
    for (int a = 0; a < count; ++a) {
      Sum& sum = expected[row * count + a];
      if (accumulates) sum.add(before[row * count + a]);
      if (row < first) continue;
      const double share = double{cloning_weight} / (rows - first);
      sum.add(scaled(probability_of(log_p[a], count), share));
      if (a == actions[row]) sum.add(-share);
    }
  }
  const auto grad = trial.state("grad", before);
  trial.run(DiscreteCloningLoss{rows, first, count, cloning_weight, trial.input("q", q).data(),
                                given_if(accumulates, trial, "masks", masks),
                                trial.input("actions", actions).data(), accumulates, grad.data()});
  expect(grad, totals(expected));
}

/// One that is gaussian has an anchor too.
void check_clone_actions(Trial& trial, int rows, int first, int size, bool gaussian) {
  const int width = gaussian ? 2 * size : size;
  const std::vector<float> q = trial.floats(std::size_t{3} * rows, -40, 20);
  const std::vector<float> policy = trial.floats(static_cast<std::size_t>(rows) * size);
  const std::vector<float> taken = trial.floats(policy.size());
  const std::vector<float> before = trial.floats(static_cast<std::size_t>(rows) * width);
  const float anchor = gaussian ? 0.25F : 0;
  const auto grad = trial.state("grad", before, {.columns = width});
  trial.run(
      ContinuousCloningLoss{rows, first, size, cloning_weight, trial.input("q", q).data(), 3 * rows,
                            gaussian, trial.input("policy", policy, {.columns = size}).matrix(),
                            trial.input("taken", taken, {.columns = size}).matrix(), grad.matrix(),
                            given_if<float>(gaussian, trial, "anchor", {anchor})});

  Sum magnitude;
  for (const float value : q) magnitude.add(std::abs(value) / (3.0 * rows));
  const double k = 2.5 / (magnitude.total().value + 1e-6);
  const Expected balance = {k, k * magnitude.total().tolerance / magnitude.total().value};
  std::vector<Sum> expected(before.size());
  for (int i = 0; i < std::ssize(before); ++i) {
    expected[i].add(times(balance, {before[i]}));
    if (i % width >= size) continue;
    const int at = i / width * size + i % width;
    std::vector<double> z = {gaussian ? policy[at] : std::atanh(double{policy[at]})};
    const double slope =
        finite_differences(z, [&] { return std::pow(std::tanh(z[0]) - taken[at], 2); })[0].value;
    const double cloning = i / width < first ? 0 : double{cloning_weight} / (rows - first);
    expected[i].add(scaled({slope, 16 * ulp}, (cloning + double{anchor} / rows) / size));
  }
  expect(grad, totals(expected));
}

}  // namespace

void add_cloning(Table& table) {
  for (const auto& size : {std::array{1, 0, 1}, {3, 3, 2}, {3, 1, 65}, {64, 32, 4}, {300, 7, 2}}) {
    for (const bool other : {false, true}) {
      const std::string name = fmt::format("{} rows from {} on, of {}", size[0], size[1], size[2]);
      table.add(ContinuousCloningLoss::name, name + (other ? ", gaussian" : ""), [=](Trial& trial) {
        check_clone_actions(trial, size[0], size[1], size[2], other);
      });
      if (other && (size[0] == size[1] || size[2] == 1)) continue;  // It would add nothing.
      table.add(
          DiscreteCloningLoss::name, name + (other ? ", added and masked" : ""),
          [=](Trial& trial) { check_clone_choices(trial, size[0], size[1], size[2], other); });
    }
  }
}

}  // namespace qflint::kernels::cases
