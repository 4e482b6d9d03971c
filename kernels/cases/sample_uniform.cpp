#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// Of several lists, some are empty.
void check_sample_uniform(Trial& trial, int count, int list_count, int longest) {
  const std::vector<std::int32_t> usable =
      trial.indices(static_cast<std::size_t>(list_count) * longest, 1 << 30);
  std::vector<SlotList> lists;
  std::vector<std::int32_t> all;
  for (std::ptrdiff_t list = 0; list < list_count; ++list) {
    const int size = list == list_count / 2 ? longest : trial.index(longest + 1);
    lists.push_back({size, static_cast<int>(all.size()), 0, 0});
    all.insert(all.end(), usable.begin() + list * longest, usable.begin() + list * longest + size);
  }
  const auto slots = trial.output<std::int32_t>("slots", count);
  trial.run(SampleUniform{trial.draw(), trial.input("usable", usable).data(),
                          trial.input("lists", lists).data(), slots.data(), count, list_count,
                          longest});

  std::vector<std::int32_t> expected(count);
  for (int i = 0; i < count; ++i) {
    expected[i] =
        all[drawn_index(trial.drawn_bits(Stream::sampling, i), static_cast<int>(all.size()))];
  }
  expect_equal(slots, expected);
}

}  // namespace

void add_sample_uniform(Table& table) {
  for (const int count : {1, 3, 17, 65, 1100}) {
    for (const auto& size : {std::array{1, 1}, {1, 5003}, {2, 3}, {37, 2}}) {
      table.add(SampleUniform::name,
                fmt::format("{} of {} lists of up to {}", count, size[0], size[1]),
                [=](Trial& trial) { check_sample_uniform(trial, count, size[0], size[1]); });
    }
  }
}

}  // namespace qflint::kernels::cases
