#include <limits>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

void check_update_target(Trial& trial, std::size_t size, float tau) {
  const std::vector<float> before =
      tau == 1 ? std::vector(size, std::numeric_limits<float>::quiet_NaN()) : trial.floats(size);
  const auto target = trial.state("target", before, {.alignment = 16});
  const auto online = trial.input("online", trial.floats(size), {.alignment = 16});
  trial.run(UpdateTarget{target.data(), online.data(), size, tau});
  expect(target, blended(before, online.values(), tau));
}

}  // namespace

void add_update_target(Table& table) {
  for (const int size : array_sizes) {
    for (const float tau : {0.05F, 1.0F}) {
      table.add(UpdateTarget::name, fmt::format("{} values, tau {}", size, tau),
                [=](Trial& trial) { check_update_target(trial, size, tau); });
    }
  }
  table.add_aligned(UpdateTarget::name, "enough for several threads",
                    [](Trial& trial) { check_update_target(trial, 500'003, 0.05F); });
}

}  // namespace qflint::kernels::cases
