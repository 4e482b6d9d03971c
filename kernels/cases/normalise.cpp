#include <algorithm>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

void check_normalise(Trial& trial, int rows, int columns) {
  const std::vector<float> x = trial.floats(static_cast<std::size_t>(rows) * columns, -3, 3);
  const std::vector<float> mean = trial.floats(columns);
  const std::vector<float> scale = trial.floats(columns, 0.1, 4);
  const float limit = trial.floats(1, 1, 10)[0];
  const auto output = trial.output("output", x.size());
  trial.run(Normalise{rows,
                      columns,
                      {trial.input("mean", mean).data(), trial.input("scale", scale).data(), limit},
                      trial.input("input", x).data(),
                      output.data()});

  std::vector<Expected> expected;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double z = (double{x[i]} - mean[i % columns]) * scale[i % columns];
    expected.push_back(within(2, std::clamp<double>(z, -limit, limit)));
  }
  expect(output, expected);
}

/// Three batches, whose values are far from 0 beside their spread.
void check_update_moments(Trial& trial, int rows, int columns) {
  constexpr std::size_t batches = 3;
  const std::size_t size = static_cast<std::size_t>(rows) * columns;
  const std::vector<float> x = trial.floats(batches * size, 1000, 1001);
  std::vector<std::uint8_t> flags = trial.bytes(batches * rows, 2 * StepFlag::skipped);
  flags[0] = 0;
  const auto values = trial.input("values", x);
  const auto given_flags = trial.input("flags", flags);
  const auto moments = trial.state("moments", std::vector<Moments>(columns));
  const auto statistics = trial.output("statistics", std::size_t{2} * columns);
  for (std::size_t batch = 0; batch < batches; ++batch) {
    trial.run(UpdateMoments{rows, columns, values.data() + batch * size,
                            given_flags.data() + batch * rows, moments.data(), statistics.data()});
  }

  std::vector<Expected> expected(std::size_t{2} * columns);
  for (int column = 0; column < columns; ++column) {
    std::vector<double> taken;
    for (std::size_t row = 0; row < flags.size(); ++row) {
      if ((flags[row] & StepFlag::skipped) == 0)
        taken.push_back(x[row * columns + column] - 1000.0);
    }
    double mean = 0;
    double variance = 0;
    const auto count = static_cast<double>(taken.size());
    for (const double value : taken) mean += value / count;
    for (const double value : taken) variance += (value - mean) * (value - mean) / count;
    expected[column] = within(1, 1000 + mean);
    expected[columns + column] = within(1, 1 / std::sqrt(variance + 1e-8));
  }
  expect(statistics, expected);

  // With no statistics and no flags, they become those of one whole batch.
  trial.run(UpdateMoments{rows, columns, values.data(), nullptr, moments.data()});
  std::vector<Expected> means(columns, {0, 1e-9});
  for (std::size_t i = 0; i < size; ++i) means[i % columns].value += 1.0 * x[i] / rows;
  expect("means", field_of(moments, &Moments::mean), means);
  expect("counts", field_of(moments, &Moments::count),
         std::vector<Expected>(columns, {1.0 * rows}));
}

/// Each batch is two values, but for the second, which is empty. Two more came before them.
void check_merge_moments(Trial& trial, int batches, int columns) {
  const std::size_t size = static_cast<std::size_t>(batches + 1) * columns;
  const std::vector<float> x = trial.floats(2 * size);
  std::vector<Moments> pairs(size);
  std::vector<std::array<double, 3>> sums(columns);  // Of 1, x and x^2.
  for (std::size_t i = 0; i < size; ++i) {
    const double a = x[2 * i];
    const double b = x[2 * i + 1];
    const double weight = i / columns == 2 ? 0 : 1;
    pairs[i] = {2 * weight, (a + b) / 2, (a - b) * (a - b) / 2};
    auto& [count, sum, squares] = sums[i % columns];
    count += 2 * weight;
    sum += weight * (a + b);
    squares += weight * (a * a + b * b);
  }
  const auto moments = trial.state("moments", std::vector(pairs.begin(), pairs.begin() + columns));
  const auto parts = trial.state("parts", std::vector(pairs.begin() + columns, pairs.end()));
  const auto statistics = trial.output("statistics", std::size_t{2} * columns);
  trial.run(MergeMoments{batches, columns, parts.data(), moments.data(), statistics.data()});

  std::vector<Expected> expected(std::size_t{2} * columns);
  for (int column = 0; column < columns; ++column) {
    const auto [count, sum, squares] = sums[column];
    const double mean = sum / count;
    expected[column] = within(1, mean);
    expected[columns + column] = within(1, 1 / std::sqrt(squares / count - mean * mean + 1e-8));
  }
  expect(statistics, expected);
  expect("counts", field_of(parts, &Moments::count), std::vector<Expected>(size - columns, {0}));
}

}  // namespace

void add_normalise(Table& table) {
  for (const auto& size : {std::array{1, 1}, {3, 17}, {65, 3}, {1100, 2}}) {
    const std::string name = fmt::format("{} rows of {}", size[0], size[1]);
    table.add(Normalise::name, name,
              [=](Trial& trial) { check_normalise(trial, size[0], size[1]); });
    table.add(UpdateMoments::name, name,
              [=](Trial& trial) { check_update_moments(trial, size[0], size[1]); });
    table.add(MergeMoments::name, name,
              [=](Trial& trial) { check_merge_moments(trial, size[0], size[1]); });
  }
}

}  // namespace qflint::kernels::cases
