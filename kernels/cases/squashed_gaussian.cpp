#include <algorithm>
#include <numbers>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

struct SquashedValue {
  Expected action, spread, log_probability;
};

/// As 1 - tanh^2 u = 1 / cosh^2 u, the density is the Gaussian's times cosh^2 u.
SquashedValue squashed_value(double mean, double unclamped_log_std, Expected noise) {
  const double log_std = std::clamp(unclamped_log_std, -20.0, 2.0);
  const Expected spread =
      scaled({noise.value, noise.tolerance + 4 * ulp * std::abs(noise.value)}, std::exp(log_std));
  const double u = mean + spread.value;
  const double u_tolerance = spread.tolerance + ulp * std::abs(u);
  Sum log_density;
  log_density.add({-noise.value * noise.value / 2, std::abs(noise.value) * noise.tolerance});
  log_density.add(-log_std);
  log_density.add(-std::log(2 * std::numbers::pi) / 2);
  log_density.add({2 * std::log(std::cosh(u)), 2 * u_tolerance + 8 * ulp});
  return {activated(Activation::tanh, {u, u_tolerance}), spread, log_density.total()};
}

/// Some means saturate tanh, and some deviations pass each end of the clamp.
struct SquashedBatch {
  SquashedBatch(Trial& trial, int rows, int size, Stream stream)
      : head(trial.floats(std::size_t{2} * rows * size, -2, 1)) {
    for (int row = 0; row < rows; ++row) {
      Sum log_probability;
      for (int column = 0; column < size; ++column) {
        float& mean = head[2 * row * size + column];
        float& log_std = head[(2 * row + 1) * size + column];
        if (trial.chance(0.1)) mean *= 20;
        if (trial.chance(0.1)) log_std = trial.chance(0.5) ? 3 : -25;
        noise.push_back(drawn_normal(trial.drawn_bits(stream, row * size + column)));
        const SquashedValue value = squashed_value(mean, log_std, noise.back());
        actions.push_back(value.action);
        spreads.push_back(value.spread);
        log_probability.add(value.log_probability);
      }
      log_probabilities.push_back(log_probability.total());
    }
  }

  std::vector<float> head;
  std::vector<Expected> noise, actions, spreads, log_probabilities;
};

void check_squashed_sample(Trial& trial, int rows, int size) {
  const Stream stream = rows % 2 == 0 ? Stream::actions : Stream::next_actions;
  const SquashedBatch batch(trial, rows, size, stream);
  const auto actions = trial.output("actions", batch.noise.size(), {.columns = size});
  const auto spreads = trial.output("spreads", batch.noise.size());
  const auto log_probabilities = trial.output("log_probabilities", rows);
  trial.run(SquashedSample{trial.input("head", batch.head).data(), rows, size, trial.draw(), stream,
                           actions.matrix(), spreads.data(), log_probabilities.data()});
  expect(actions, batch.actions);
  expect(spreads, batch.spreads);
  expect(log_probabilities, batch.log_probabilities);
}

/// Each twin is taken to be linear in the action. Their values often tie.
void check_squashed_backward(Trial& trial, int rows, int size, int twins, bool mean_of_all) {
  const SquashedBatch batch(trial, rows, size, Stream::actions);
  const auto rounded = [&](const char* name, const std::vector<Expected>& exact, Layout layout) {
    std::vector<float> values(exact.size());
    std::ranges::transform(exact, values.begin(),
                           [](Expected x) { return static_cast<float>(x.value); });
    return trial.input(name, values, layout);
  };
  std::vector<float> q = trial.floats(static_cast<std::size_t>(twins) * rows, -2, 2);
  for (float& value : q) value = std::round(value);
  const std::vector<float> slopes = trial.floats(q.size() * size, -1.0 / rows, 1.0 / rows);
  const float log_temperature = trial.uniform(-2, 0);
  const auto target_entropy = static_cast<float>(-size);
  const std::vector<float> weights =
      mean_of_all ? trial.floats(rows, 0, 2) : std::vector(rows, 1.0F);
  const auto head_grad = trial.output("head_grad", batch.head.size());
  const auto temperature_gradient = trial.output("temperature_gradient", 1);
  trial.run(SquashedBackward{
      .sample = {trial.input("head", batch.head).data(), rows, size, trial.draw(), Stream::actions,
                 rounded("actions", batch.actions, {.columns = size}).matrix(),
                 rounded("spreads", batch.spreads, {}).data(),
                 rounded("log_probabilities", batch.log_probabilities, {}).data()},
      .q = mean_of_all ? nullptr : trial.input("q", q).data(),
      .action_gradients = trial.input("action_gradients", slopes).data(),
      .log_temperature = trial.input<float>("log_temperature", {log_temperature}).data(),
      .target_entropy = target_entropy,
      .head_grad = head_grad.data(),
      .temperature_gradient = temperature_gradient.data(),
      .twins = twins,
      .weights = mean_of_all ? trial.input("weights", weights).data() : nullptr});

  const double alpha = std::exp(double{log_temperature}) / rows;
  std::vector<Expected> expected(batch.head.size());
  Sum entropy_gap;
  for (int row = 0; row < rows; ++row) {
    entropy_gap.add(-1.0 * weights[row] * target_entropy / rows);
    entropy_gap.add(-weights[row] * batch.log_probabilities[row].value / rows);
    int least = 0;
    for (int twin = 0; twin < twins; ++twin) {
      if (q[twin * rows + row] < q[least * rows + row]) least = twin;
    }
    for (int i = row * size; i < (row + 1) * size; ++i) {
      const int mean = row * size + i;
      Sum all;
      for (int twin = 0; twin < twins; ++twin)
        all.add(double{slopes[twin * rows * size + i]} / twins);
      const Expected slope = mean_of_all ? all.total() : Expected{slopes[least * rows * size + i]};
      const double g = slope.value;
      std::vector<double> at = {batch.head[mean], batch.head[mean + size]};
      const std::vector<Expected> gradient = finite_differences(at, [&] {
        const SquashedValue value = squashed_value(at[0], at[1], batch.noise[i]);
        return alpha * value.log_probability.value + g * value.action.value;
      });
      const double rounding = 8 * ulp * (std::abs(g) + 2 * alpha) + slope.tolerance;
      expected[mean] = {gradient[0].value, rounding};
      expected[mean + size] = {gradient[1].value,
                               rounding * (1 + std::abs(batch.spreads[i].value))};
    }
  }
  expect(head_grad, expected);
  expect(temperature_gradient, {entropy_gap.total()});
}

}  // namespace

void add_squashed_gaussian(Table& table) {
  for (const auto& size : {std::array{1, 1}, {3, 65}, {17, 3}, {100, 1}, {65, 6}, {1100, 2}}) {
    const std::string name = fmt::format("{} rows of {}", size[0], size[1]);
    table.add(SquashedSample::name, name,
              [=](Trial& trial) { check_squashed_sample(trial, size[0], size[1]); });
    table.add(SquashedBackward::name, name,
              [=](Trial& trial) { check_squashed_backward(trial, size[0], size[1], 2, false); });
    for (const bool mean : {false, true}) {
      table.add(SquashedBackward::name,
                name + (mean ? ", the mean of 5, weighted" : ", the least of 5"),
                [=](Trial& trial) { check_squashed_backward(trial, size[0], size[1], 5, mean); });
    }
  }
}

}  // namespace qflint::kernels::cases
