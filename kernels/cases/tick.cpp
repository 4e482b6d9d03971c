#include "kernels/cases/table.h"

namespace qflint::kernels::cases {

void add_tick(Table& table) {
  for (const std::uint64_t start : {0ULL, 0xFFFF'FFFFULL}) {
    table.add(Tick::name, fmt::format("from {}", start), [=](Trial& trial) {
      const auto counter = trial.state<std::uint64_t>("counter", {start});
      trial.run(Tick{counter.data()});
      expect_equal(counter, {start + 1});
    });
  }
}

}  // namespace qflint::kernels::cases
