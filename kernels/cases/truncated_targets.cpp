#include <algorithm>
#include <limits>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// Many quantiles tie, and those after a termination are infinite.
void check_truncated_targets(Trial& trial, int rows, int pooled, int kept) {
  const std::vector<float> returns = trial.floats(rows);
  const std::vector<float> log_probabilities = trial.floats(rows, -3, 3);
  const float log_temperature = trial.uniform(-2, 0);
  const float limit = 4;
  std::vector<float> discounts = trial.floats(rows, 0.5, 1);
  std::vector<float> next;
  std::vector<Expected> expected;
  for (int row = 0; row < rows; ++row) {
    if (trial.chance(0.2)) discounts[row] = 0;
    std::vector<float> own = trial.floats(pooled, -5, 5);
    for (float& value : own) {
      if (trial.chance(0.5)) value = std::round(value);
      next.push_back(discounts[row] == 0 ? std::numeric_limits<float>::infinity() : value);
    }
    std::ranges::sort(own);
    for (int j = 0; j < kept; ++j) {
      Sum y;
      y.add(returns[row]);
      y.add(double{discounts[row]} * own[j]);
      y.add(
          within(4, -std::exp(double{log_temperature}) * discounts[row] * log_probabilities[row]));
      expected.push_back({std::clamp<double>(y.total().value, -limit, limit), y.total().tolerance});
    }
  }
  const auto targets = trial.output("targets", expected.size());
  trial.run(TruncatedTargets{rows, pooled, kept, trial.input("next", next).data(),
                             trial.input("returns", returns).data(),
                             trial.input("discounts", discounts).data(),
                             trial.input("log_probabilities", log_probabilities).data(),
                             trial.input<float>("log_temperature", {log_temperature}).data(),
                             -limit, limit, targets.data()});
  expect(targets, expected);
}

}  // namespace

void add_truncated_targets(Table& table) {
  for (const auto& size :
       {std::array{1, 1, 1}, {17, 4, 2}, {65, 50, 46}, {3, 64, 64}, {5, 125, 1}}) {
    table.add(TruncatedTargets::name,
              fmt::format("{} rows of {}, keeping {}", size[0], size[1], size[2]),
              [=](Trial& trial) { check_truncated_targets(trial, size[0], size[1], size[2]); });
  }
}

}  // namespace qflint::kernels::cases
