#include <algorithm>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

void check_smooth_actions(Trial& trial, int rows, int size, float sigma) {
  constexpr float limit = 0.5F;
  const std::vector<float> before = trial.floats(static_cast<std::size_t>(rows) * size);
  const auto actions = trial.state("actions", before, {.columns = size});
  trial.run(SmoothActions{actions.matrix(), rows, size, sigma, limit, trial.draw()});

  std::vector<Expected> expected;
  for (int i = 0; i < rows * size; ++i) {
    const Expected noise = scaled(drawn_normal(trial.drawn_bits(Stream::next_actions, i)), sigma);
    const double moved = before[i] + std::clamp<double>(noise.value, -limit, limit);
    expected.push_back({std::clamp(moved, -1.0, 1.0), noise.tolerance + ulp * std::abs(moved)});
  }
  expect(actions, expected);
}

}  // namespace

void add_smooth_actions(Table& table) {
  for (const auto& size : {std::array{1, 1}, {3, 65}, {17, 3}, {100, 1}, {1100, 2}}) {
    for (const float sigma : {0.05F, 0.4F}) {
      table.add(SmoothActions::name,
                fmt::format("{} rows of {}, sigma {}", size[0], size[1], sigma),
                [=](Trial& trial) { check_smooth_actions(trial, size[0], size[1], sigma); });
    }
  }
}

}  // namespace qflint::kernels::cases
