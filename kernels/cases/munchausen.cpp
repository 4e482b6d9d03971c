#include "kernels/cases/softmax.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// `whole` has masks too.
void check_munchausen(Trial& trial, int rows, int count, bool whole) {
  const float temperature = 0.03F;
  const float scale = 0.9F;
  const std::size_t size = static_cast<std::size_t>(rows) * count;
  const std::vector<float> q = trial.floats(size, 9, 11);
  const std::vector<float> chooser = trial.floats(size, 9.8, 10.2);
  const std::vector<float> next_q = trial.floats(size, -2, 2);
  const std::vector<float> returns = trial.floats(rows);
  const std::vector<std::int32_t> actions = trial.indices(rows, count);
  std::vector<float> discounts = trial.floats(rows, 0.5, 1);
  std::vector masks = whole ? trial.bytes(size, 2) : std::vector<std::uint8_t>(size, 1);
  const std::vector next_masks = whole ? trial.bytes(size, 2) : masks;

  std::vector<Sum> expected(rows);
  std::vector<Expected> policy(size);
  for (std::ptrdiff_t row = 0; row < rows; ++row) {
    const std::ptrdiff_t start = row * count;
    masks[start + actions[row]] = 1;
    if (trial.chance(0.2)) discounts[row] = 0;
    const std::vector log_pi = log_softmax_of(row_in(q, row, count), temperature, &masks[start]);
    const Expected bonus = scaled(log_probability_of(log_pi[actions[row]], count), temperature);
    expected[row].add(returns[row]);
    expected[row].add(scaled({std::max(bonus.value, -1.0), bonus.tolerance}, scale));

    const std::vector next =
        log_softmax_of(row_in(chooser, row, count), temperature, &next_masks[start]);
    for (int a = 0; a < count && discounts[row] != 0; ++a) {
      if (next_masks[start + a] == 0) continue;
      const Expected pi = policy[start + a] = probability_of(next[a], count);
      const Expected surprise = scaled(log_probability_of(next[a], count), -temperature);
      expected[row].add(scaled(times(pi, surprise), discounts[row]));
      if (whole) expected[row].add(scaled(times(pi, {next_q[start + a]}), discounts[row]));
    }
  }
  const auto soft_returns = trial.output("soft_returns", rows);
  const auto next_policy = trial.output("next_policy", size);
  trial.run(Munchausen{
      rows, count, temperature, scale, -1, trial.input("q", q).data(),
      trial.input("chooser", chooser).data(), given_if(whole, trial, "masks", masks),
      given_if(whole, trial, "next_masks", next_masks), trial.input("actions", actions).data(),
      trial.input("returns", returns).data(), trial.input("discounts", discounts).data(),
      given_if(whole, trial, "next_q", next_q), soft_returns.data(), next_policy.data()});
  expect(soft_returns, totals(expected));
  expect(next_policy, policy);
}

}  // namespace

void add_munchausen(Table& table) {
  for (const auto& size : {std::array{1, 1}, {3, 65}, {64, 4}, {300, 2}}) {
    for (const bool whole : {false, true}) {
      table.add(Munchausen::name,
                fmt::format("{} rows of {} actions{}", size[0], size[1],
                            whole ? ", whole and masked" : ""),
                [=](Trial& trial) { check_munchausen(trial, size[0], size[1], whole); });
    }
  }
}

}  // namespace qflint::kernels::cases
