#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

void check_add(Trial& trial, Activation f, int rows, int columns) {
  const std::vector<float> a = trial.floats(rows * columns);
  const std::vector<float> b = trial.floats(a.size());
  const auto y = trial.output("output", a.size(), {columns});
  trial.run(Add{f, rows, columns, trial.input("a", a, {columns}).matrix(),
                trial.input("b", b, {columns}).matrix(), y.matrix()});
  std::vector<Expected> expected(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    expected[i] = activated(f, within(1, double{a[i]} + b[i]));
  }
  expect(y, expected);
}

}  // namespace

void add_add(Table& table) {
  for (const Activation f : fusable_activations) {
    for (const auto& size : matrix_sizes) {
      if (size == matrix_sizes.back() && f != Activation::relu) continue;
      table.add(Add::name, fmt::format("{} rows of {}, {}", size[0], size[1], name(f)),
                [=](Trial& trial) { check_add(trial, f, size[0], size[1]); });
    }
  }
}

}  // namespace qflint::kernels::cases
