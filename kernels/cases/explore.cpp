#include <algorithm>

#include "kernels/cases/drawing.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

void check_epsilon_greedy(Trial& trial, int rows, int count, int longest, double epsilon,
                          bool scheduled) {
  const Drawing drawing(trial, rows, {epsilon}, scheduled,
                        count > 2 ? StepFlag::starts | StepFlag::masked : StepFlag::starts);
  std::vector<float> q = trial.floats(static_cast<std::size_t>(rows) * count);
  for (float& value : q) value = std::round(4 * value);  // So that there are ties.
  std::vector<std::uint8_t> masks = trial.bytes(q.size(), 3);
  std::vector<Hold> holds(rows);
  for (int row = 0; row < rows; ++row) {
    masks[row * count + trial.index(count)] = 1;
    holds[row] = {trial.index(count), trial.index(longest)};
  }
  const auto held = trial.state("holds", holds);
  const auto actions = trial.output<std::int32_t>("actions", rows);
  trial.run(EpsilonGreedy{drawing.exploring, rows, count, longest, trial.input("q", q).data(),
                          trial.input("masks", masks).data(), held.data(), actions.data()});

  std::vector<std::int32_t> expected;
  std::vector<Expected> steps_left;
  for (int row = 0; row < rows; ++row) {
    std::vector<int> legal;
    for (int action = 0; action < count; ++action) {
      if (!drawing.has(row, StepFlag::masked) || masks[row * count + action] != 0)
        legal.push_back(action);
    }
    const RandomBits bits = Drawing::bits(row);
    Hold hold = drawing.has(row, StepFlag::starts) ? Hold{} : holds[row];
    int action = std::ranges::max(legal, {}, [&](int some) { return q[row * count + some]; });
    if (epsilon > 0 && hold.steps_left > 0 && std::ranges::count(legal, hold.action) > 0) {
      action = hold.action;
      --hold.steps_left;
    } else if (Drawing::unit(bits.z) < epsilon) {
      action = legal[drawn_index(bits, static_cast<int>(legal.size()))];
      hold.steps_left = static_cast<int>(bits.w % longest);
    } else if (epsilon > 0) {
      hold = {};
    }
    expected.push_back(action);
    steps_left.push_back({1.0 * hold.steps_left});
  }
  expect_equal(actions, expected);
  expect("steps_left", field_of(held, &Hold::steps_left), steps_left);
  drawing.expect_counted();
}

void check_noisy_actions(Trial& trial, int rows, int size, bool squashed, ExplorationRates rates,
                         bool scheduled) {
  constexpr double sigma = 0.3;
  constexpr double theta = 0.15;
  const Drawing drawing(trial, rows, rates, scheduled, StepFlag::starts);
  const std::size_t values = static_cast<std::size_t>(rows) * size;
  const std::vector<float> heads = trial.floats(squashed ? 2 * values : values);
  const std::vector<double> before = doubles(trial.floats(values));
  std::vector<float> bounds = trial.floats(size, -2, 1);
  for (int i = 0; i < size; ++i) bounds.push_back(bounds[i] + trial.uniform(1, 2));
  const auto noise = trial.state("noise", before);
  const auto actions = trial.output("actions", values);
  const auto unit_actions = trial.output("unit_actions", values);
  trial.run(NoisyActions{drawing.exploring, rows, size, squashed, sigma, theta,
                         trial.input("heads", heads).data(), trial.input("bounds", bounds).data(),
                         noise.data(), actions.data(), unit_actions.data()});

  std::vector<Expected> noises;
  std::vector<Expected> units;
  std::vector<Expected> stretched;
  for (int i = 0; i < rows * size; ++i) {
    const int row = i / size;
    const Expected normal = rates.noise_scale > 0 ? drawn_normal(Drawing::bits(i)) : Expected{};
    Expected x = {drawing.has(row, StepFlag::starts) ? 0 : before[i]};
    Expected a;
    if (Drawing::unit(Drawing::bits(row * size).w) < rates.epsilon) {
      a = {2 * Drawing::unit(Drawing::bits(i).z) - 1};
    } else if (squashed) {
      const Expected spread = scaled(normal, std::exp(heads[i + (row + 1) * size]));
      a = {std::tanh(heads[i + row * size] + spread.value), spread.tolerance + 8 * ulp};
    } else {
      if (rates.noise_scale > 0)
        x = {(1 - theta) * x.value + sigma * normal.value, sigma * normal.tolerance + 1e-15};
      a = {std::clamp(heads[i] + rates.noise_scale * x.value, -1.0, 1.0), x.tolerance};
    }
    const double low = bounds[i % size];
    const double width = bounds[size + i % size] - low;
    noises.push_back(x);
    // An action is below 3 in size, and its rounding counts twice over in a width of 1.
    stretched.push_back({low + width * (a.value + 1) / 2, a.tolerance + 2 * ulp});
    units.push_back({a.value, a.tolerance + 4 * ulp});
  }
  expect("noise", noise.values(), noises);
  expect(actions, stretched);
  expect(unit_actions, units);
  drawing.expect_counted();
}

}  // namespace

void add_explore(Table& table) {
  for (const auto& size : {std::array{1, 2}, {17, 3}, {3, 65}, {600, 2}}) {
    for (const double epsilon : {0.0, 0.25, 1.0}) {
      const bool scheduled = epsilon == 0.25;
      const std::string name = fmt::format("{} rows of {}, epsilon {}", size[0], size[1], epsilon);
      for (const int longest : {1, 3}) {
        table.add(EpsilonGreedy::name, fmt::format("{}, held for up to {}", name, longest),
                  [=](Trial& trial) {
                    check_epsilon_greedy(trial, size[0], size[1], longest, epsilon, scheduled);
                  });
      }
      for (const double scale : {0.0, 0.5}) {
        for (const bool squashed : {false, true}) {
          table.add(
              NoisyActions::name,
              fmt::format("{}, scale {}{}", name, scale, squashed ? ", squashed" : ""),
              [=](Trial& trial) {
                check_noisy_actions(trial, size[0], size[1], squashed, {epsilon, scale}, scheduled);
              });
        }
      }
    }
  }
}

}  // namespace qflint::kernels::cases
