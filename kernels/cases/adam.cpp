#include <algorithm>
#include <limits>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

struct AdamCase {
  std::size_t size = 65;
  std::uint64_t step = 6;
  AdamControls controls = {.learning_rate = 0.01F, .tau = 0.05F, .target_every = 3};
  bool has_target = true;
  float gradient_scale = 1;  ///< 1 is left out.
  double beta1 = 0.9;
  double beta2 = 0.999;
  float epsilon = 1e-8F;
};

void check_adam(Trial& trial, const AdamCase& c) {
  const double history = c.step > 1 ? 1 : 0;
  const std::vector<float> p = trial.floats(c.size, -0.01, 0.01);
  std::vector<float> g = trial.floats(c.size);
  for (std::size_t i = 2; i < c.size; i += 5) g[i] = 0;
  const std::vector<float> m = trial.floats(c.size, -history, history);
  const std::vector<float> v = trial.floats(c.size, 0, history * 0.01);
  const bool due = c.controls.target_every != 0 && c.step % c.controls.target_every == 0;
  const std::vector<float> old_target =
      due && c.controls.tau == 1 ? std::vector(c.size, std::numeric_limits<float>::quiet_NaN())
                                 : trial.floats(c.size);

  constexpr Layout block = {.alignment = 16};
  const auto parameters = trial.state("parameters", p, block);
  const auto first = trial.state("first_moments", m, block);
  const auto second = trial.state("second_moments", v, block);
  const auto target =
      due ? trial.state("target", old_target, block) : trial.input("target", old_target, block);
  const auto scale = trial.input<float>("gradient_scale", {c.gradient_scale});
  trial.run(Adam{.parameters = parameters.data(),
                 .gradients = trial.input("gradients", g, block).data(),
                 .first_moments = first.data(),
                 .second_moments = second.data(),
                 .target = c.has_target ? target.data() : nullptr,
                 .size = c.size,
                 .beta1 = c.beta1,
                 .beta2 = c.beta2,
                 .epsilon = c.epsilon,
                 .step = trial.input<std::uint64_t>("step", {c.step}).data(),
                 .controls = trial.input<AdamControls>("controls", {c.controls}).data(),
                 .gradient_scale = c.gradient_scale != 1 ? scale.data() : nullptr});

  const double correction1 = 1 - std::pow(c.beta1, c.step);
  const double correction2 = 1 - std::pow(c.beta2, c.step);
  const double since = static_cast<double>(c.step) - static_cast<double>(c.controls.frozen);
  const double share = since / std::max(static_cast<double>(c.controls.warmup), 1.0);
  const double rate = c.controls.learning_rate * std::clamp(share, 0.0, 1.0);
  std::vector<Sum> new_m(c.size);
  std::vector<Sum> new_v(c.size);
  std::vector<Sum> new_p(c.size);
  for (std::size_t i = 0; i < c.size; ++i) {
    const double gradient = double{g[i]} * c.gradient_scale;
    new_m[i].add(c.beta1 * m[i]);
    new_m[i].add((1 - c.beta1) * gradient);
    new_v[i].add(c.beta2 * v[i]);
    new_v[i].add((1 - c.beta2) * gradient * gradient);
    const double denominator = std::sqrt(new_v[i].total().value / correction2) + c.epsilon;
    new_p[i].add(p[i]);
    new_p[i].add(scaled(new_m[i].total(), -rate / correction1 / denominator));
  }
  expect(first, totals(new_m));
  expect(second, totals(new_v));
  expect(parameters, totals(new_p));
  if (due && c.has_target) expect(target, blended(old_target, parameters.values(), c.controls.tau));
}

}  // namespace

void add_adam(Table& table) {
  const auto add = [&](const std::string& name, const AdamCase& c) {
    table.add(Adam::name, name, [=](Trial& trial) { check_adam(trial, c); });
  };
  for (const std::size_t size : array_sizes) {
    add(fmt::format("{} parameters, soft update", size), {.size = size});
    add(fmt::format("{} parameters, no update due", size), {.size = size, .step = 7});
  }
  table.add_aligned(Adam::name, "enough for several threads",
                    [](Trial& trial) { check_adam(trial, {.size = 200'003}); });
  add("first step", {.step = 1});
  add("a step beyond 32 bits", {.step = (std::uint64_t{1} << 32) + 2});
  add("hard update", {.controls = {0.01F, 1, 2}});
  add("never an update", {.controls = {0.01F, 1, 0}});
  add("frozen", {.controls = {0.01F, 1, 0, 6, 0}});
  add("no longer frozen", {.controls = {0.01F, 1, 0, 5, 0}});
  add("warming up", {.controls = {0.01F, 1, 0, 2, 10}});
  add("no target", {.has_target = false});
  add("clipped", {.gradient_scale = 0.3F});
  add("other betas and epsilon", {.beta1 = 0.5, .beta2 = 0.9, .epsilon = 0.1F});
  add("no momentum", {.beta1 = 0});
}

}  // namespace qflint::kernels::cases
