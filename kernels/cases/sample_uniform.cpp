#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

void check_sample_uniform(Trial& trial, int count, int usable_count) {
  const std::vector<std::int32_t> usable = trial.indices(usable_count, 1 << 30);
  const auto slots = trial.output<std::int32_t>("slots", count);
  trial.run(SampleUniform{trial.draw(), trial.input("usable", usable).data(),
                          trial.input<std::int32_t>("usable_count", {usable_count}).data(),
                          slots.data(), count});

  std::vector<std::int32_t> expected(count);
  for (int i = 0; i < count; ++i) {
    expected[i] = usable[drawn_index(trial.drawn_bits(Stream::sampling, i), usable_count)];
  }
  expect_equal(slots, expected);
}

}  // namespace

void add_sample_uniform(Table& table) {
  for (const int count : {1, 3, 17, 65, 1100}) {
    for (const int usable : {1, 3, 5003}) {
      table.add(SampleUniform::name, fmt::format("{} of {}", count, usable),
                [=](Trial& trial) { check_sample_uniform(trial, count, usable); });
    }
  }
}

}  // namespace qflint::kernels::cases
