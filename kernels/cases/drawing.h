#pragma once

#include "kernels/cases/trial.h"

namespace qflint::kernels::cases {

/// One draw's arguments. The rates are given outright, or else by schedules that are halfway along.
struct Drawing {
  Drawing(Trial& trial, int rows, ExplorationRates wanted, bool scheduled, int flag_bits)
      : rates(wanted), flags(rows), counter(trial.state("draws", std::vector{draw})) {
    for (std::uint8_t& own : flags) own = static_cast<std::uint8_t>(trial.index(256) & flag_bits);
    exploring = {.rates = nullptr,
                 .schedule = {},
                 .counts = {},
                 .seed = seed,
                 .draws = counter.data(),
                 .flags = trial.input("flags", flags).data()};
    if (!scheduled) {
      exploring.rates = trial.input("rates", std::vector{rates}).data();
      return;
    }
    exploring.schedule = {
        {.start = 2 * rates.epsilon, .end = 0, .duration = 100},
        {.start = 0, .end = 2 * rates.noise_scale, .duration = 8, .unit = Unit::updates}};
    exploring.counts = {trial.input<Counts>("counts", {{.steps = 50}}).data(),
                        trial.input<std::uint64_t>("updates", {4}).data()};
  }

  [[nodiscard]] static RandomBits bits(int index) {
    return random_bits(seed, Stream::exploration, draw, index);
  }
  [[nodiscard]] static double unit(std::uint32_t word) { return (word >> 8) * 0x1p-24; }
  [[nodiscard]] bool has(int row, int flag) const { return (flags[row] & flag) != 0; }

  void expect_counted() const {
    expect_equal(counter, {rates.epsilon > 0 || rates.noise_scale > 0 ? draw + 1 : draw});
  }

  static constexpr std::uint64_t seed = 0x1234'5678'9ABC'DEF1;
  static constexpr std::uint64_t draw = 0x1'0000'0003;

  ExplorationRates rates;
  std::vector<std::uint8_t> flags;
  Array<std::uint64_t> counter;
  Exploring exploring = {};
};

}  // namespace qflint::kernels::cases
