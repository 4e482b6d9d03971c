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

void check_due_tau(Trial& trial, int size) {
  const std::vector<float> before = trial.floats(size);
  const auto target = trial.state("target", before, {.alignment = 16});
  const auto online = trial.input("online", trial.floats(size), {.alignment = 16});
  const float* due = trial.input<float>("due_tau", {0, 0.25F}).data();
  trial.run(UpdateTarget{target.data(), online.data(), before.size(), 1, due});
  expect_equal(target, before);
  trial.run(UpdateTarget{target.data(), online.data(), before.size(), 1, due + 1});
  expect(target, blended(before, online.values(), 0.25));
}

}  // namespace

void add_update_target(Table& table) {
  for (const int size : array_sizes) {
    for (const float tau : {0.05F, 1.0F}) {
      table.add(UpdateTarget::name, fmt::format("{} values, tau {}", size, tau),
                [=](Trial& trial) { check_update_target(trial, size, tau); });
    }
  }
  table.add(UpdateTarget::name, "a tau on the device",
            [](Trial& trial) { check_due_tau(trial, 65); });
  table.add_aligned(UpdateTarget::name, "enough for several threads",
                    [](Trial& trial) { check_update_target(trial, 500'003, 0.05F); });
}

}  // namespace qflint::kernels::cases
