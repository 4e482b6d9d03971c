#include <algorithm>

#include "kernels/cases/loss_statistics.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

void check_vdn_loss(Trial& trial, int draws, int members, int steps, Loss kind) {
  constexpr int count = 3;
  const int teams = draws * steps;
  const std::size_t rows = static_cast<std::size_t>(teams) * members;
  const std::vector<float> q = trial.floats(rows * count);
  const std::vector<float> own_errors = trial.floats(rows);
  const std::vector<std::int32_t> actions = trial.indices(rows, count);
  std::vector<float> weights(rows);
  std::vector<float> presence(rows);
  std::vector<Expected> errors(rows);
  std::vector<Expected> grads(q.size());
  Sum loss, value, magnitude;
  for (int team = 0; team < teams; ++team) {
    const auto row_of = [&](int member) {
      return (team / steps * members + member) * steps + team % steps;
    };
    const float weight = trial.uniform(0, 2);
    Sum sum;
    for (int member = 0; member < members; ++member) {
      const int row = row_of(member);
      weights[row] = weight;
      presence[row] = trial.chance(0.3) ? 0 : 1;
      sum.add(presence[row] * own_errors[row]);
      value.add(1.0 * presence[row] * q[row * count + actions[row]] / teams);
    }
    const Expected e = sum.total();
    const double held = kind == Loss::huber ? std::clamp(e.value, -1.0, 1.0) : e.value;
    const double scale = (kind == Loss::huber ? 1.0 : 2.0) * weight / teams;
    loss.add(scaled({held * (e.value - held / 2), (std::abs(held) + ulp) * e.tolerance}, scale));
    magnitude.add(scaled({std::abs(e.value), e.tolerance}, 1.0 / teams));
    for (int member = 0; member < members; ++member) {
      const int row = row_of(member);
      errors[row] = e;
      grads[row * count + actions[row]] = scaled({held, e.tolerance}, scale * presence[row]);
    }
  }

  const auto td_errors = trial.state("td_errors", own_errors);
  const auto grad = trial.state("grad", std::vector<float>(q.size()));
  const ReportedLoss statistics(trial);
  trial.run(VdnLoss{teams * members, members, steps, count, trial.input("q", q).data(),
                    trial.input("actions", actions).data(), trial.input("weights", weights).data(),
                    trial.input("presence", presence).data(), kind, td_errors.data(), grad.data(),
                    statistics.data()});
  expect(td_errors, errors);
  expect(grad, grads);
  statistics.expect_means(loss, value, magnitude);
}

}  // namespace

void add_vdn_loss(Table& table) {
  for (const auto& size : {std::array{1, 2, 1}, {17, 3, 1}, {5, 7, 4}, {300, 2, 3}}) {
    for (const Loss kind : {Loss::huber, Loss::squared}) {
      table.add(VdnLoss::name,
                fmt::format("{} teams of {} for {} steps, {}", size[0], size[1], size[2],
                            kind == Loss::huber ? "huber" : "squared"),
                [=](Trial& trial) { check_vdn_loss(trial, size[0], size[1], size[2], kind); });
    }
  }
}

}  // namespace qflint::kernels::cases
