#include <algorithm>
#include <limits>

#include "kernels/cases/loss_statistics.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

struct CriticCase {
  int rows;
  int agents = 1;
  int teams = 1;
  int twins = 1;
  int gap = 0;  ///< Between one critic's values and the next's.
  bool weighted = false;
  bool entropy = false;
  bool statistics = true;
  float limit = std::numeric_limits<float>::infinity();  ///< Of the target, either way.
  int subset = 0;
  bool absences = false;

  [[nodiscard]] int critics() const { return teams * twins; }
  [[nodiscard]] int at(int critic, int row) const { return critic * (rows + gap) + row; }
};

/// Agents end one by one, and a row where all have ended has infinite next values.
struct CriticBatch {
  CriticBatch(Trial& trial, const CriticCase& c)
      : q(trial.floats(c.at(c.critics(), 0), -2, 2)),
        next_q(trial.floats(q.size(), -2, 2)),
        returns(trial.floats(static_cast<std::size_t>(c.rows) * c.agents)),
        discounts(trial.floats(returns.size(), 0.5, 1)),
        weights(c.weighted ? trial.floats(c.rows, 0, 1) : std::vector<float>(c.rows, 1)),
        log_probabilities(trial.floats(c.rows, -3, 3)),
        log_temperature(trial.uniform(-2, 0)) {
    for (int twin = 0; twin < c.twins; ++twin) {
      const int drawn = drawn_index(trial.drawn_bits(Stream::ensemble, twin), c.twins - twin);
      if (c.subset == 0 || drawn < c.subset - std::ssize(chosen)) chosen.push_back(twin);
    }
    for (int row = 0; row < c.rows; ++row) {
      const bool ended = trial.chance(0.15);
      for (int i = 0; i < c.agents; ++i) {
        if (ended || trial.chance(0.15)) discounts[row * c.agents + i] = 0;
      }
      for (int i = 0; i < c.agents; ++i)
        presence.push_back(c.absences && trial.chance(0.4) ? 0 : 1);
      for (int i = 0; ended && i < c.critics(); ++i) {
        next_q[c.at(i, row)] = std::numeric_limits<float>::infinity();
      }
    }
  }

  [[nodiscard]] int present(const CriticCase& c, int team, int row) const {
    const auto all = presence.begin() + std::ptrdiff_t{row} * c.agents;
    return static_cast<int>(c.teams > 1 ? all[team] : std::count(all, all + c.agents, 1));
  }

  [[nodiscard]] Expected target(const CriticCase& c, int team, int row) const {
    const auto next_of = [&](int twin) { return next_q[c.at(team * c.twins + twin, row)]; };
    Sum value;
    value.add(next_of(std::ranges::min(chosen, {}, next_of)));
    if (c.entropy) {
      value.add(within(4, -std::exp(double{log_temperature}) * log_probabilities[row]));
    }
    Sum sum;
    for (int agent = 0; agent < c.agents; ++agent) {
      if (c.teams > 1 && agent != team) continue;
      const int i = row * c.agents + agent;
      if (presence[i] == 0) continue;
      sum.add(returns[i]);
      if (discounts[i] != 0) sum.add(scaled(value.total(), discounts[i]));
    }
    const Expected y = scaled(sum.total(), 1.0 / std::max(present(c, team, row), 1));
    return {std::clamp<double>(y.value, -c.limit, c.limit), y.tolerance};
  }

  std::vector<float> q, next_q, returns, discounts, weights, log_probabilities;
  float log_temperature;
  std::vector<int> chosen;
  std::vector<float> presence;
};

void check_critic_loss(Trial& trial, const CriticCase& c) {
  const CriticBatch batch(trial, c);
  const auto given = [&](bool wanted, const char* name, const std::vector<float>& values) {
    return wanted ? trial.input(name, values).data() : nullptr;
  };
  const std::vector<float> gaps = trial.floats(batch.q.size());  // These must survive.
  const auto grad = trial.state("grad", gaps);
  const auto td_errors = trial.output("td_errors", c.rows);
  const ReportedLoss statistics(trial);
  trial.run(CriticLoss{
      .rows = c.rows,
      .agents = c.agents,
      .teams = c.teams,
      .twins = c.twins,
      .stride = c.rows + c.gap,
      .q = trial.input("q", batch.q).data(),
      .next_q = trial.input("next_q", batch.next_q).data(),
      .returns = trial.input("returns", batch.returns).data(),
      .discounts = trial.input("discounts", batch.discounts).data(),
      .weights = given(c.weighted, "weights", batch.weights),
      .next_log_probabilities = given(c.entropy, "log_probabilities", batch.log_probabilities),
      .log_temperature = given(c.entropy, "log_temperature", {batch.log_temperature}),
      .target_min = -c.limit,
      .target_max = c.limit,
      .td_errors = td_errors.data(),
      .grad = grad.data(),
      .statistics = c.statistics ? statistics.data() : nullptr,
      .subset = c.subset,
      .draw = trial.draw(),
      .presence = given(c.absences, "presence", batch.presence)});

  std::vector<Expected> grads(gaps.size());
  std::ranges::transform(gaps, grads.begin(), [](float gap) { return Expected{gap}; });
  std::vector<Sum> errors(c.rows);
  Sum loss;
  Sum q;
  Sum magnitude;
  for (int row = 0; row < c.rows; ++row) {
    const double share = double{batch.weights[row]} / c.rows;
    for (int critic = 0; critic < c.critics(); ++critic) {
      const float value = batch.q[c.at(critic, row)];
      Sum error;
      error.add(value);
      error.add(scaled(batch.target(c, critic / c.twins, row), -1));
      const Expected e = batch.present(c, critic / c.twins, row) > 0 ? error.total() : Expected{};
      std::vector<double> at = {e.value};
      const double slope = finite_differences(at, [&] { return at[0] * at[0]; })[0].value;
      grads[c.at(critic, row)] = scaled({slope, 2 * e.tolerance}, share);
      loss.add(scaled({e.value * e.value, (std::abs(slope) + e.tolerance) * e.tolerance}, share));
      q.add(double{value} / c.rows / c.critics());
      errors[row].add(scaled({std::abs(e.value), e.tolerance}, 1.0 / c.critics()));
    }
    magnitude.add(scaled(errors[row].total(), 1.0 / c.rows));
  }
  expect(grad, grads);
  expect(td_errors, totals(errors));
  if (c.statistics) statistics.expect_means(loss, q, magnitude);
}

}  // namespace

void add_critic_loss(Table& table) {
  for (const int rows : {1, 17, 64, 65, 1100}) {
    const auto add = [&](const char* what, const CriticCase& c) {
      table.add(CriticLoss::name, fmt::format("{} rows, {}", c.rows, what),
                [=](Trial& trial) { check_critic_loss(trial, c); });
    };
    add("clipped, no statistics", {.rows = rows, .statistics = false, .limit = 0.75F});
    add("twins, weighted", {.rows = rows, .twins = 2, .gap = 3, .weighted = true});
    add("twins, entropy", {.rows = rows, .twins = 2, .gap = rows, .entropy = true});
    add("five critics", {.rows = rows, .twins = 5});
    add("two of ten critics", {.rows = rows, .twins = 10, .entropy = true, .subset = 2});
    add("one critic of three agents", {.rows = rows, .agents = 3});
    add("one critic, absences", {.rows = rows, .agents = 3, .absences = true});
    add("own critics, absences", {.rows = rows, .agents = 3, .teams = 3, .absences = true});
    add("twins for each of three agents, weighted",
        {.rows = rows, .agents = 3, .teams = 3, .twins = 2, .gap = 1, .weighted = true});
  }
}

}  // namespace qflint::kernels::cases
