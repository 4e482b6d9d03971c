#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

std::vector<Expected> dueling_q(const std::vector<double>& streams, std::size_t actions,
                                std::size_t atoms = 1) {
  std::vector<Expected> q;
  for (std::size_t row = 0; row < streams.size(); row += (1 + actions) * atoms) {
    for (std::size_t i = 0; i < actions * atoms; ++i) {
      const std::size_t value = row + i % atoms;
      Sum advantages;
      for (std::size_t a = 1; a <= actions; ++a) advantages.add(streams[value + a * atoms]);
      Sum sum;
      sum.add(streams[value]);
      sum.add(streams[row + atoms + i]);
      sum.add(scaled(advantages.total(), -1.0 / static_cast<double>(actions)));
      q.push_back(sum.total());
    }
  }
  return q;
}

void check_dueling_forward(Trial& trial, std::size_t rows, std::size_t actions, int atoms) {
  const auto streams = trial.input("streams", trial.floats(rows * (1 + actions) * atoms));
  const auto q = trial.output("q", rows * actions * atoms);
  trial.run(DuelingForward{streams.data(), q.data(), static_cast<int>(rows),
                           static_cast<int>(actions), atoms});
  expect(q, dueling_q(doubles(streams.values()), actions, atoms));
}

/// The head is linear and its rows are independent, so differences of one row are exact anywhere.
void check_dueling_backward(Trial& trial, std::size_t rows, std::size_t actions, int atoms) {
  const std::vector<float> q_grad = trial.floats(rows * actions * atoms);
  const auto streams_grad = trial.output("streams_grad", rows * (1 + actions) * atoms);
  trial.run(DuelingBackward{trial.input("q_grad", q_grad).data(), streams_grad.data(),
                            static_cast<int>(rows), static_cast<int>(actions), atoms});

  std::vector<Sum> expected(rows * (1 + actions) * atoms);
  for (std::size_t stream = 0; stream <= actions; ++stream) {
    std::vector<double> unit(1 + actions);
    unit[stream] = 1;
    const std::vector<Expected> slope = dueling_q(unit, actions);
    for (std::size_t i = 0; i < q_grad.size(); ++i) {
      const std::size_t q = i / atoms;
      expected[(q / actions * (1 + actions) + stream) * atoms + i % atoms].add(
          scaled(slope[q % actions], q_grad[i]));
    }
  }
  expect(streams_grad, totals(expected));
}

}  // namespace

void add_dueling(Table& table) {
  for (const auto& size : {std::array{1, 1, 1},
                           {1, 65, 1},
                           {3, 17, 1},
                           {32, 9, 1},
                           {65, 3, 1},
                           {1100, 2, 1},
                           {1, 1, 2},
                           {33, 6, 51}}) {
    const std::string name =
        fmt::format("{} rows of {} actions, of {} atoms", size[0], size[1], size[2]);
    table.add(DuelingForward::name, name,
              [=](Trial& trial) { check_dueling_forward(trial, size[0], size[1], size[2]); });
    table.add(DuelingBackward::name, name,
              [=](Trial& trial) { check_dueling_backward(trial, size[0], size[1], size[2]); });
  }
}

}  // namespace qflint::kernels::cases
