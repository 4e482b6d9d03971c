#include <algorithm>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

void check_saturation_penalty(Trial& trial, int rows, int size) {
  constexpr float weight = 0.3F;
  constexpr double limit = SaturationPenalty::largest_action;
  const std::size_t count = static_cast<std::size_t>(rows) * size;
  std::vector<float> actions = trial.floats(count, -1.5, 1.5);  // A third are at a bound.
  for (float& action : actions) action = std::clamp(action, -1.0F, 1.0F);
  const std::vector<float> before = trial.floats(count, -1e-3, 1e-3);
  const auto grad = trial.state("grad", before, {.columns = size});
  trial.run(SaturationPenalty{trial.input("actions", actions, {.columns = size}).matrix(),
                              grad.matrix(), rows, size, weight});

  std::vector<Sum> expected(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double z = std::atanh(std::clamp<double>(actions[i], -limit, limit));
    expected[i].add(before[i]);
    expected[i].add(within(8, 2 * weight * z / static_cast<double>(count)));
  }
  expect(grad, totals(expected));
}

}  // namespace

void add_saturation_penalty(Table& table) {
  for (const auto& size : {std::array{1, 1}, {3, 65}, {17, 3}, {1100, 2}}) {
    table.add(SaturationPenalty::name, fmt::format("{} rows of {}", size[0], size[1]),
              [=](Trial& trial) { check_saturation_penalty(trial, size[0], size[1]); });
  }
}

}  // namespace qflint::kernels::cases
