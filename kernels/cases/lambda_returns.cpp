#include <algorithm>
#include <optional>

#include "kernels/cases/random_rollout.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// Forwards, by the definition: G is the mean of the n-step returns, with weights that fall by
/// lambda. The longest takes what weight is left.
void check_lambda_returns(Trial& trial, int steps, int environments, float lambda, float scale) {
  constexpr float gamma = 0.875F;
  const RandomRollout rollout(trial, steps, environments, 0.15);
  const int size = rollout.size;
  const std::vector<float> rewards = trial.floats(size);
  const std::vector<float> values = trial.floats(size);
  const std::vector<float> next_values = trial.floats(size);
  std::vector<std::uint8_t> terminated(size);
  for (std::uint8_t& end : terminated) end = trial.chance(0.1) ? 1 : 0;
  const auto targets = trial.output("targets", size);
  const auto advantages = trial.output("advantages", size);
  trial.run(LambdaReturns{rollout.view, trial.input("rewards", rewards).data(),
                          trial.input("terminated", terminated).data(),
                          scale != 1 ? trial.input<float>("reward_scale", {scale}).data() : nullptr,
                          gamma, lambda, trial.input("values", values).data(),
                          trial.input("next_values", next_values).data(), targets.data(),
                          advantages.data()});

  const auto following = [&](int sample) {
    do {
      sample += environments;
    } while (sample < size && rollout.slots[sample] < 0);
    return sample < size && rollout.flags[sample] == 0 ? sample : -1;
  };
  std::vector<Expected> expected(size);
  std::vector<Expected> differences(size);
  for (int first = 0; first < size; ++first) {
    if (rollout.slots[first] < 0) continue;
    double sum = 0;
    double discount = 1;
    double weight = 1;
    for (int sample = first; sample >= 0; sample = following(sample), weight *= lambda) {
      const int slot = rollout.slots[sample];
      const double reward = discount * std::clamp(1.0 * rewards[slot] * scale, -10.0, 10.0);
      sum += reward;
      discount *= terminated[slot] != 0 ? 0 : gamma;
      const double share = following(sample) >= 0 ? 1 - lambda : 1;
      expected[first].value += weight * share * (sum + discount * next_values[sample]);
      // Each step rounds a few numbers, none of which can be above the largest return.
      expected[first].tolerance += weight * 2 * ulp * std::min(scale, 10.0F) / (1 - gamma);
    }
    differences[first] = {expected[first].value - values[first], 2 * expected[first].tolerance};
  }
  expect(targets, expected);
  expect(advantages, differences);
}

void check_best_values(Trial& trial, int rows, int count, bool masked) {
  const std::vector<float> q = trial.floats(static_cast<std::size_t>(rows) * count);
  const std::vector<std::uint8_t> masks = trial.bytes(masked ? q.size() : 0, 2);
  const auto values = trial.output("values", rows);
  trial.run(BestValues{rows, count, trial.input("q", q).data(), trial.input("masks", masks).data(),
                       values.data()});
  std::vector<float> expected(rows);
  for (int row = 0; row < rows; ++row) {
    std::optional<float> best;
    for (int i = row * count; i < (row + 1) * count; ++i) {
      if (!masked || masks[i] != 0) best = std::max(best.value_or(q[i]), q[i]);
    }
    expected[row] = best.value_or(0);
  }
  expect_equal(values, expected);
}

}  // namespace

void add_lambda_returns(Table& table) {
  for (const auto& size : {std::array{1, 1}, {50, 1}, {7, 3}, {20, 65}, {3, 600}}) {
    for (const auto& given : {std::array{0.0F, 1.0F}, {0.65F, 1.0F}, {1.0F, 20.0F}}) {
      table.add(
          LambdaReturns::name,
          fmt::format("{} steps of {}, lambda {}, rewards times {}", size[0], size[1], given[0],
                      given[1]),
          [=](Trial& trial) { check_lambda_returns(trial, size[0], size[1], given[0], given[1]); });
    }
  }
  for (const auto& size : {std::array{1, 1}, {17, 2}, {3, 65}, {600, 3}}) {
    for (const bool masked : {false, true}) {
      table.add(BestValues::name,
                fmt::format("{} rows of {}{}", size[0], size[1], masked ? ", masked" : ""),
                [=](Trial& trial) { check_best_values(trial, size[0], size[1], masked); });
    }
  }
}

}  // namespace qflint::kernels::cases
