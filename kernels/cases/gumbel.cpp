#include <algorithm>
#include <limits>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// An agent in the middle of a team. Some of its rows have no legal action.
struct RandomLogits {
  RandomLogits(Trial& trial, int rows, int count, bool masked)
      : values(trial.floats(static_cast<std::size_t>(rows) * count, -3, 3)),
        masks(trial.bytes(static_cast<std::size_t>(rows) * (count + 3), 2)),
        array(trial.state("logits", values, {.columns = count})),
        agent{rows,           count,
              array.matrix(), masked ? trial.input("masks", masks).data() : nullptr,
              count + 3,      2} {}

  [[nodiscard]] int element(int row, int action) const {
    return row * agent.mask_size + agent.mask_start + action;
  }

  [[nodiscard]] bool allows(int row, int action) const {
    const auto mask = masks.begin() + element(row, 0);
    return agent.masks == nullptr || mask[action] != 0 ||
           std::count(mask, mask + agent.count, 1) == 0;
  }

  /// -infinity where an action is not legal.
  template <class Bits>
  [[nodiscard]] std::vector<double> z(int row, double scale, const Bits& bits) const {
    std::vector<double> z(agent.count, -std::numeric_limits<double>::infinity());
    for (int a = 0; a < agent.count; ++a) {
      const double u = ((bits(element(row, a)).x >> 9) + 0.5) * 0x1p-23;
      if (allows(row, a)) z[a] = values[row * agent.count + a] - scale * std::log(-std::log(u));
    }
    return z;
  }

  std::vector<float> values;
  std::vector<std::uint8_t> masks;
  Array<float> array;
  AgentLogits agent;
};

void check_gumbel_sample(Trial& trial, int rows, int count, bool noisy) {
  const RandomLogits given(trial, rows, count, rows % 2 != 0);
  const auto saved = noisy ? trial.output("saved", 2 * given.values.size()) : Array<float>();
  const Draw draw = trial.draw();
  trial.run(GumbelSample{given.agent, noisy ? draw : Draw{}, saved.data()});

  std::vector<float> actions(given.values.size());
  std::vector<Expected> kept;
  for (int row = 0; row < rows; ++row) {
    const std::vector<double> z =
        given.z(row, noisy ? 1 : 0, [&](int i) { return trial.drawn_bits(Stream::choices, i); });
    const auto top = std::ranges::max_element(z);
    actions[std::ptrdiff_t{row} * count + (top - z.begin())] = 1;
    double sum = 0;
    for (const double own : z) sum += std::exp(own - *top);
    for (int a = 0; a < count; ++a) kept.push_back({given.values[row * count + a]});
    // Each z is off by a few roundings of a number below 20.
    for (const double own : z) kept.push_back(within(100, std::exp(own - *top) / sum));
  }
  expect_equal(given.array, actions);
  if (noisy) expect(saved, kept);
}

void check_gumbel_backward(Trial& trial, int rows, int count) {
  constexpr float penalty = 0.25F;
  const std::vector<float> slopes = trial.floats(static_cast<std::size_t>(rows) * count);
  std::vector<float> saved;
  std::vector<Expected> expected;
  for (int row = 0; row < rows; ++row) {
    const std::vector<float> logits = trial.floats(count, -2, 2);
    std::vector<double> z = doubles(logits);
    const auto p = [&](int a) {
      double sum = 0;
      for (const double other : z) sum += std::exp(other - z[a]);
      return 1 / sum;
    };
    saved.insert(saved.end(), logits.begin(), logits.end());
    for (int a = 0; a < count; ++a) saved.push_back(static_cast<float>(p(a)));
    const auto loss = [&] {
      double sum = 0;
      for (int a = 0; a < count; ++a)
        sum += p(a) * slopes[row * count + a] + penalty * z[a] * z[a] / (rows * count);
      return sum;
    };
    for (const Expected slope : finite_differences(z, loss))
      expected.push_back({slope.value, 8 * ulp});
  }
  const auto grad = trial.state("grad", slopes, {.columns = count});
  trial.run(
      GumbelBackward{rows, count, trial.input("saved", saved).data(), penalty, grad.matrix()});
  expect(grad, expected);
}

void check_gumbel_choice(Trial& trial, int rows, int count, ExplorationRates rates, bool and_back) {
  const RandomLogits given(trial, rows, count, rows % 2 != 0);
  const Exploring exploring = {
      trial.input<ExplorationRates>("rates", {rates}).data(),
      {},
      {},
      77,
      trial.input<std::uint64_t>("draws", {5}).data(),
      trial
          .input("flags", std::vector<std::uint8_t>(
                              rows, given.agent.masks != nullptr ? StepFlag::masked : 0))
          .data()};
  const auto choices = trial.output("choices", rows, {.columns = 1});
  const auto units = trial.output("unit_choices", rows, {.columns = 1});
  const auto one_hot = trial.output("actions", given.values.size(), {.columns = count});
  trial.run(GumbelChoice{exploring, given.agent, choices.matrix(), units.matrix()});
  if (and_back) trial.run(OneHot{rows, count, units.matrix(), one_hot.matrix()});

  const auto bits = [](int i) { return random_bits(~std::uint64_t{77}, Stream::choices, 5, i); };
  std::vector<float> expected;
  std::vector<float> actions(given.values.size());
  std::vector<Expected> unit;
  for (int row = 0; row < rows; ++row) {
    const std::vector<double> z = given.z(row, rates.noise_scale, bits);
    std::vector<int> legal;
    for (int a = 0; a < count; ++a) {
      if (given.allows(row, a)) legal.push_back(a);
    }
    const RandomBits first = bits(given.element(row, 0));
    const std::ptrdiff_t action = (first.w >> 8) * 0x1p-24 < rates.epsilon
                                      ? legal[drawn_index(first, static_cast<int>(legal.size()))]
                                      : std::ranges::max_element(z) - z.begin();
    expected.push_back(static_cast<float>(action));
    unit.push_back({count > 1 ? 2.0 * expected.back() / (count - 1) - 1 : 0, ulp});
    actions[std::ptrdiff_t{row} * count + action] = 1;
  }
  expect_equal(choices, expected);
  expect(units, unit);
  if (and_back) expect_equal(one_hot, actions);
}

}  // namespace

void add_gumbel(Table& table) {
  for (const auto& size : {std::array{1, 1}, {4, 17}, {17, 3}, {301, 5}}) {
    const std::string name = fmt::format("{} rows of {}", size[0], size[1]);
    for (const bool noisy : {false, true}) {
      table.add(GumbelSample::name, noisy ? name : name + ", no noise",
                [=](Trial& trial) { check_gumbel_sample(trial, size[0], size[1], noisy); });
    }
    table.add(GumbelBackward::name, name,
              [=](Trial& trial) { check_gumbel_backward(trial, size[0], size[1]); });
    table.add(GumbelChoice::name, name, [=](Trial& trial) {
      check_gumbel_choice(trial, size[0], size[1], {0.3, 0.5}, false);
    });
    table.add(OneHot::name, name,
              [=](Trial& trial) { check_gumbel_choice(trial, size[0], size[1], {}, true); });
  }
}

}  // namespace qflint::kernels::cases
