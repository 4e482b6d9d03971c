#include "kernels/cases/drawing.h"
#include "kernels/cases/random_policy.h"

namespace qflint::kernels::cases {
namespace {

/// `uniform` must lie within the choice's share, where `shares` add up to 1.
void expect_drawn(const std::vector<double>& shares, int choice, double uniform, double tolerance) {
  double below = 0;
  for (int i = 0; i < choice; ++i) below += shares[i];
  expect_one("is legal", shares[choice] > 0 ? 1 : 0, {1});
  expect_one("uniform", uniform, {below + shares[choice] / 2, shares[choice] / 2 + tolerance});
}

void check_sample_choices(Trial& trial, const PolicyShape& shape, bool greedy) {
  RandomPolicy pi(trial, shape);
  const Drawing drawing(trial, shape.rows, {0, greedy ? 0.0 : 1.0}, shape.rows % 2 == 0,
                        StepFlag::starts | (shape.masked ? StepFlag::masked : 0));
  const auto choices = trial.output<std::int32_t>("choices", shape.rows);
  trial.run(SamplePolicy{drawing.exploring, shape.rows, pi.head,
                         trial.input("masks", pi.masks).data(), choices.data(), nullptr, nullptr,
                         nullptr, nullptr});
  drawing.expect_counted();

  const int factors = pi.head.factors.count;
  int row = 0;
  for (const int action : choices.values()) {
    expect_one("choice", action, {(pi.count - 1) / 2.0, (pi.count - 1) / 2.0});
    pi.shape.masked = drawing.has(row, StepFlag::masked);
    const std::vector<double> p = pi.probabilities(row, pi.row_of(row));
    const auto uniform = [&](int k) { return Drawing::unit(Drawing::bits(row * factors + k).x); };
    if (greedy) {
      expect_one("mode", p[action], {std::ranges::max(p), pi.tolerance()});
    } else if (pi.shape.masked) {
      expect_drawn(p, action, uniform(0), pi.tolerance());
    }
    for (int k = 0, later = pi.count; !greedy && !pi.shape.masked && k < factors; ++k) {
      const int size = shape.factors[k];
      later /= size;
      std::vector<double> marginal(size);
      for (int other = 0; other < pi.count; ++other) marginal[other / later % size] += p[other];
      expect_drawn(marginal, action / later % size, uniform(k), pi.tolerance());
    }
    ++row;
  }
}

void check_sample_values(Trial& trial, const PolicyShape& shape, bool greedy) {
  const RandomPolicy pi(trial, shape);
  const Drawing drawing(trial, shape.rows, {0, greedy ? 0.0 : 1.0}, shape.rows % 2 == 0, 0);
  std::vector<float> bounds = trial.floats(shape.size, -3, -1);
  for (const float high : trial.floats(shape.size, 0, 2)) bounds.push_back(high);
  const std::size_t size = pi.outputs.size();
  const auto actions = trial.output("actions", size);
  const auto units =
      greedy ? trial.untouched("unit_actions", size) : trial.output("unit_actions", size);
  const auto samples = greedy ? trial.untouched("samples", size) : trial.output("samples", size);
  trial.run(SamplePolicy{drawing.exploring, shape.rows, pi.head, nullptr, nullptr,
                         trial.input("bounds", bounds).data(), actions.data(), units.data(),
                         samples.data()});
  drawing.expect_counted();

  std::vector<Expected> drawn;
  std::vector<Expected> clipped;
  std::vector<Expected> stretched;
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t column = i % shape.size;
    const Expected normal = drawn_normal(Drawing::bits(static_cast<int>(i)));
    const double deviation = greedy ? 0 : std::exp(pi.log_std[column]);
    const double tolerance = deviation * normal.tolerance + 32 * ulp;
    const double low = bounds[column];
    const double radius = (bounds[shape.size + column] - low) / 2;
    drawn.push_back({pi.outputs[i] + deviation * normal.value, tolerance});
    clipped.push_back({std::clamp(drawn[i].value, -1.0, 1.0), 2 * tolerance});
    stretched.push_back({low + radius * (clipped[i].value + 1), radius * 2 * tolerance});
  }
  expect(actions, stretched);
  if (greedy) return;
  expect(samples, drawn);
  expect(units, clipped);
}

void check_log_probabilities(Trial& trial, const PolicyShape& shape) {
  RandomPolicy pi(trial, shape);
  const auto got = trial.output("log_probabilities", shape.rows);
  trial.run(LogProbabilities{shape.rows, pi.head, pi.take_actions(trial), got.data()});
  std::vector<Expected> expected(shape.rows);
  for (int row = 0; row < shape.rows; ++row) {
    expected[row] = {pi.likelihood(row, pi.row_of(row))[0], pi.tolerance()};
  }
  expect(got, expected);
}

}  // namespace

void add_policy_head(Table& table) {
  for (const PolicyShape& shape : policy_shapes()) {
    for (const bool greedy : {false, true}) {
      table.add(SamplePolicy::name, shape.name() + (greedy ? ", greedy" : ""), [=](Trial& trial) {
        (shape.size > 0 ? check_sample_values : check_sample_choices)(trial, shape, greedy);
      });
    }
    table.add(LogProbabilities::name, shape.name(),
              [=](Trial& trial) { check_log_probabilities(trial, shape); });
  }
}

}  // namespace qflint::kernels::cases
