#include <algorithm>
#include <optional>

#include "kernels/cases/softmax.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

void check_draw_noise(Trial& trial, int count, std::optional<double> scale) {
  const auto noise = trial.output("noise", count);
  const std::vector<ExplorationRates> rates = {{0.5, scale.value_or(1)}};
  trial.run(DrawNoise{trial.draw(), Stream::target_noise,
                      given_if(scale.has_value(), trial, "rates", rates), count, noise.data()});
  const auto root = [](double x) { return std::copysign(std::sqrt(std::abs(x)), x); };
  std::vector<Expected> expected(count);
  for (int i = 0; i < count && scale != 0; ++i) {
    const Expected n = drawn_normal(trial.drawn_bits(Stream::target_noise, i));
    expected[i] = {root(n.value), root(n.value + n.tolerance) - root(n.value - n.tolerance)};
  }
  expect(noise, expected);
}

void check_apply_noise(Trial& trial, int inputs, int outputs, bool has_base) {
  const std::vector<float> noise = trial.floats(inputs + outputs, -2, 2);
  struct Checked {
    ApplyNoise::Tensor tensor;
    Array<float> result;
    std::vector<Sum> expected;
  };
  const auto make = [&](const std::string& name, std::size_t rows, bool is_bias) {
    const std::vector<float> base = trial.floats(rows * outputs);
    const std::vector<float> scale = trial.floats(base.size());
    std::vector<Sum> expected(base.size());
    for (std::size_t i = 0; i < base.size(); ++i) {
      expected[i].add(has_base ? base[i] : 0);
      expected[i].add((is_bias ? 1.0 : noise[i / outputs]) * noise[inputs + i % outputs] *
                      scale[i]);
    }
    const auto result = trial.output(name, base.size());
    return Checked{{given_if(has_base, trial, "base", base), trial.input("scale", scale).data(),
                    result.data()},
                   result,
                   expected};
  };
  const Checked weights = make("weights", inputs, false);
  const Checked bias = make("bias", 1, true);
  trial.run(
      ApplyNoise{inputs, outputs, trial.input("noise", noise).data(), weights.tensor, bias.tensor});
  expect(weights.result, totals(weights.expected));
  expect(bias.result, totals(bias.expected));
}

}  // namespace

void add_weight_noise(Table& table) {
  for (const int count : array_sizes) {
    table.add(DrawNoise::name, fmt::format("{} values", count),
              [=](Trial& trial) { check_draw_noise(trial, count, {}); });
  }
  table.add(DrawNoise::name, "exploring", [](Trial& trial) { check_draw_noise(trial, 70, 1); });
  table.add(DrawNoise::name, "greedy", [](Trial& trial) { check_draw_noise(trial, 70, 0); });
  for (const auto& size : matrix_sizes) {
    for (const bool has_base : {true, false}) {
      table.add(ApplyNoise::name,
                fmt::format("{} to {}{}", size[0], size[1], has_base ? "" : ", backward"),
                [=](Trial& trial) { check_apply_noise(trial, size[0], size[1], has_base); });
    }
  }
}

}  // namespace qflint::kernels::cases
