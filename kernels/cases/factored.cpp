#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// For each column of q, the columns of the heads that it is the mean of.
std::vector<std::vector<int>> factored_sources(const Factors& factors) {
  std::vector<std::vector<int>> actions = {{}};
  for (int k = 0, first = factors.leading; k < factors.count; first += factors.sizes[k++]) {
    std::vector<std::vector<int>> longer;
    for (const std::vector<int>& action : actions) {
      for (int choice = 0; choice < factors.sizes[k]; ++choice) {
        longer.emplace_back(action).push_back(first + choice);
      }
    }
    actions = longer;
  }
  for (int column = factors.leading; column-- > 0;) actions.insert(actions.begin(), {column});
  return actions;
}

/// The head is a linear map, and its backward pass is the transpose.
void check_factored(Trial& trial, const Factors& factors, int rows, int atoms, bool backward) {
  const std::size_t inputs = factors.inputs();
  const std::size_t outputs = factors.outputs();
  const std::vector<float> given = trial.floats(rows * (backward ? outputs : inputs) * atoms);
  std::vector<Sum> expected(rows * (backward ? inputs : outputs) * atoms);
  const auto result = trial.output(backward ? "heads_grad" : "q", expected.size());
  const float* input = trial.input("input", given).data();
  trial.run(backward ? Operation(FactoredBackward{factors, rows, input, result.data(), atoms})
                     : FactoredForward{factors, rows, input, result.data(), atoms});

  const std::vector<std::vector<int>> sources = factored_sources(factors);
  for (std::size_t q = 0; q < rows * outputs * atoms; ++q) {
    const std::vector<int>& columns = sources[q / atoms % outputs];
    for (const int column : columns) {
      const std::size_t head = (q / atoms / outputs * inputs + column) * atoms + q % atoms;
      expected[backward ? head : q].add(given[backward ? q : head] /
                                        static_cast<double>(columns.size()));
    }
  }
  expect(result, totals(expected));
}

}  // namespace

void add_factored(Table& table) {
  for (const Factors& factors :
       {Factors{1, {3}}, {2, {5, 8}}, {2, {5, 8}, 1}, {3, {2, 1, 17}}, {4, {3, 2, 4, 2}, 1}}) {
    for (const int rows : {1, 7, 65}) {
      const int atoms = rows == 7 ? 5 : 1;
      const std::string name = fmt::format("{} rows of {} values to {}, of {} atoms", rows,
                                           factors.inputs(), factors.outputs(), atoms);
      table.add(FactoredForward::name, name,
                [=](Trial& trial) { check_factored(trial, factors, rows, atoms, false); });
      table.add(FactoredBackward::name, name,
                [=](Trial& trial) { check_factored(trial, factors, rows, atoms, true); });
    }
  }
}

}  // namespace qflint::kernels::cases
