#include "kernels/cases/softmax.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// The logits are far enough from 0 that their exponentials would overflow.
void check_expected_values(Trial& trial, const Atoms& atoms, int rows) {
  const std::vector<float> values =
      trial.floats(static_cast<std::size_t>(rows) * atoms.count, 95, 105);
  const auto q = trial.output("q", rows);
  trial.run(ExpectedValues{atoms, rows, trial.input("distributions", values).data(), q.data()});
  std::vector<Expected> means(rows);
  for (int row = 0; row < rows; ++row)
    means[row] = mean_of(atoms, row_in(values, row, atoms.count));
  expect(q, means);
}

void check_expected_values_backward(Trial& trial, const Atoms& atoms, int rows) {
  const std::vector<float> values =
      trial.floats(static_cast<std::size_t>(rows) * atoms.count, -4, 4);
  const std::vector<float> q_grad = trial.floats(rows);
  std::vector<float> q;
  std::vector<Expected> expected;
  for (int row = 0; row < rows; ++row) {
    const std::span own = row_in(values, row, atoms.count);
    q.push_back(static_cast<float>(mean_of(atoms, own).value));
    const std::vector<double> log_p = log_softmax_of(own);
    for (int i = 0; i < atoms.count; ++i) {
      Sum gap;
      gap.add(atom_value(atoms, i));
      gap.add(-q.back());
      const Expected slope = atoms.categorical
                                 ? times(probability_of(log_p[i], atoms.count), gap.total())
                                 : within(2, 1.0 / atoms.count);
      expected.push_back(times(slope, {q_grad[row]}));
    }
  }
  const auto grad = trial.output("grad", values.size());
  trial.run(ExpectedValuesBackward{
      {atoms, rows, trial.input("distributions", values).data(), trial.input("q", q).data()},
      trial.input("q_grad", q_grad).data(),
      grad.data()});
  expect(grad, expected);
}

}  // namespace

void add_expected_values(Table& table) {
  for (const auto& size : {std::array{1, 2}, {17, 3}, {70, 51}, {5, 64}, {2, max_atoms}}) {
    for (const bool categorical : {true, false}) {
      const Atoms atoms = {size[1], categorical, -3, 7};
      const std::string name =
          fmt::format("{} rows of {} {}", size[0], size[1], categorical ? "atoms" : "quantiles");
      table.add(ExpectedValues::name, name,
                [=](Trial& trial) { check_expected_values(trial, atoms, size[0]); });
      table.add(ExpectedValuesBackward::name, name,
                [=](Trial& trial) { check_expected_values_backward(trial, atoms, size[0]); });
    }
  }
}

}  // namespace qflint::kernels::cases
