#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

void check_rearrange(Trial& trial, int rows, int outer, int inner, int run) {
  const int columns = outer * inner * run;
  const std::vector<float> x = trial.floats(rows * columns);
  const auto y = trial.output("output", x.size(), {columns});
  trial.run(
      Rearrange{trial.input("input", x, {columns}).matrix(), y.matrix(), rows, outer, inner, run});
  std::vector<float> expected;
  for (int row = 0; row < rows; ++row) {
    for (int j = 0; j < inner; ++j) {
      for (int i = 0; i < outer; ++i) {
        const auto first = x.begin() + ((row * outer + i) * inner + j) * run;
        expected.insert(expected.end(), first, first + run);
      }
    }
  }
  expect_equal(y, expected);
}

}  // namespace

void add_rearrange(Table& table) {
  for (const auto& c : {std::array{1, 1, 1, 1},
                        {3, 1, 17, 1},
                        {2, 65, 1, 3},
                        {3, 49, 16, 1},
                        {2, 3, 65, 1},
                        {5, 4, 9, 3},
                        {130, 32, 33, 1}}) {
    table.add(Rearrange::name, fmt::format("{} rows of {} x {} x {}", c[0], c[1], c[2], c[3]),
              [=](Trial& trial) { check_rearrange(trial, c[0], c[1], c[2], c[3]); });
  }
}

}  // namespace qflint::kernels::cases
