#include "kernels/math/activation.h"

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// Mostly where the curves bend, and a few far out on either side.
std::vector<float> pre_activations(Trial& trial, std::size_t size) {
  std::vector<float> z = trial.floats(size, -6, 6);
  for (float& value : z) value *= trial.chance(0.1) ? 40 : 1;
  return z;
}

void check_activation_forward(Trial& trial, Activation f, int rows, int columns) {
  const std::vector<float> z = pre_activations(trial, rows * columns);
  const auto y = trial.output("output", z.size(), {columns});
  trial.run(
      ActivationForward{f, rows, columns, trial.input("input", z, {columns}).matrix(), y.matrix()});
  std::vector<Expected> expected;
  expected.reserve(z.size());
  for (const float value : z) expected.push_back(activated(f, {value}));
  expect(y, expected);
}

void check_activation_backward(Trial& trial, Activation f, int rows, int columns) {
  const std::size_t size = rows * columns;
  const std::vector<float> saved =
      is_fusable(f) ? trial.activations(size, f) : pre_activations(trial, size);
  const std::vector<float> grad = trial.floats(size);
  const std::vector<float> before = trial.floats(size);
  const Matrix saved_matrix = trial.input("saved", saved, {columns}).matrix();
  const auto in_place = trial.state("in place", grad, {columns});
  const auto total = trial.state("accumulated", before, {columns});
  trial.run(
      ActivationBackward{f, rows, columns, saved_matrix, in_place.matrix(), in_place.matrix()});
  trial.run(ActivationBackward{f, rows, columns, saved_matrix,
                               trial.input("output_grad", grad, {columns}).matrix(), total.matrix(),
                               true});
  std::vector<Expected> expected;
  std::vector<Sum> sums(size);
  for (std::size_t i = 0; i < size; ++i) {
    sums[i].add(expected.emplace_back(grad_through(f, saved[i], {grad[i]})));
    sums[i].add(before[i]);
  }
  expect(in_place, expected);
  expect(total, totals(sums));
}

}  // namespace

void add_activation(Table& table) {
  for (int index = 0; index <= static_cast<int>(Activation::silu); ++index) {
    const auto f = static_cast<Activation>(index);
    for (const auto& size : matrix_sizes) {
      if (size == matrix_sizes.back() && f != Activation::gelu) continue;
      const std::string text = fmt::format("{} rows of {}, {}", size[0], size[1], name(f));
      table.add(ActivationForward::name, text,
                [=](Trial& trial) { check_activation_forward(trial, f, size[0], size[1]); });
      table.add(ActivationBackward::name, text,
                [=](Trial& trial) { check_activation_backward(trial, f, size[0], size[1]); });
    }
  }
}

}  // namespace qflint::kernels::cases
