#include <algorithm>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

struct InputsCase {
  int rows;
  int observation_size;
  int action_size;
  int copies;
};

void check_critic_inputs(Trial& trial, const InputsCase& c, bool normalised) {
  const std::size_t rows = c.rows;
  const std::size_t size = c.observation_size;
  const std::size_t width = size + c.action_size;
  const std::vector<float> observations = trial.floats(rows * size, -8, 8);
  const std::vector<float> next_observations = trial.floats(rows * size, -8, 8);
  const std::vector<float> actions = trial.floats(rows * c.action_size);
  const std::vector<float> next_actions = trial.floats(rows * width);  // These must survive.
  const std::vector<float> mean = trial.floats(size);
  const std::vector<float> inverse_std = trial.floats(size, 0.1, 2);
  const Normalisation statistics = {trial.input("mean", mean).data(),
                                    trial.input("inverse_std", inverse_std).data()};
  const auto inputs = trial.output("inputs", c.copies * rows * width);
  const auto next_inputs = trial.state("next_inputs", next_actions);
  trial.run(CriticInputs{.rows = c.rows,
                         .observation_size = c.observation_size,
                         .action_size = c.action_size,
                         .copies = c.copies,
                         .observations = trial.input("observations", observations).data(),
                         .next_observations = trial.input("next", next_observations).data(),
                         .actions = trial.input("actions", actions).data(),
                         .normalisation = normalised ? statistics : Normalisation{},
                         .inputs = inputs.data(),
                         .next_inputs = next_inputs.data()});

  const auto seen = [&](double x, std::size_t i) -> Expected {
    if (!normalised) return {x};
    return within(2, std::clamp((x - mean[i]) * inverse_std[i], -5.0, 5.0));
  };
  std::vector<Expected> expected;
  std::vector<Expected> next_expected;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < size; ++i) {
      expected.push_back(seen(observations[row * size + i], i));
      next_expected.push_back(seen(next_observations[row * size + i], i));
    }
    for (int i = 0; i < c.action_size; ++i) {
      expected.push_back({actions[row * c.action_size + i]});
      next_expected.push_back({next_actions[next_expected.size()]});
    }
  }
  std::vector<Expected> copies;
  for (int i = 0; i < c.copies; ++i) copies.insert(copies.end(), expected.begin(), expected.end());
  expect(inputs, copies);
  expect(next_inputs, next_expected);
}

}  // namespace

void add_critic_inputs(Table& table) {
  for (const InputsCase& c : {InputsCase{1, 1, 1, 1},
                              {100, 3, 1, 2},
                              {17, 14, 8, 3},
                              {3, 65, 17, 1},
                              {128, 48, 4, 2},
                              {5, 0, 2, 2}}) {
    for (const bool normalised : {false, true}) {
      table.add(CriticInputs::name,
                fmt::format("{} x {} rows of {} and {}{}", c.copies, c.rows, c.observation_size,
                            c.action_size, normalised ? ", normalised" : ""),
                [=](Trial& trial) { check_critic_inputs(trial, c, normalised); });
    }
  }
}

}  // namespace qflint::kernels::cases
