#include <limits>

#include "kernels/cases/softmax.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

struct BackupCase {
  int rows;
  int actions;
  Atoms atoms;
  bool mixed;  ///< With masks, a policy, and limits.

  [[nodiscard]] float limit() const {
    return mixed ? 2.5F : std::numeric_limits<float>::infinity();
  }
};

/// A next state that is not meant to be read is NaN.
struct BackupBatch {
  BackupBatch(Trial& trial, const BackupCase& c)
      : chooser(trial.floats(static_cast<std::size_t>(c.rows) * c.actions)),
        policy(trial.floats(chooser.size(), 0, 1.0 / c.actions)),
        next(trial.floats(chooser.size() * c.atoms.count, -3, 3)),
        returns(trial.floats(c.rows, -3, 3)),
        discounts(trial.floats(c.rows, 0.5, 1)),
        masks(c.mixed ? trial.bytes(chooser.size(), 2)
                      : std::vector<std::uint8_t>(chooser.size(), 1)),
        weights(chooser.size()) {
    for (int row = 0; row < c.rows; ++row) {
      if (trial.chance(0.2)) discounts[row] = 0;
      int best = -1;
      for (int i = row * c.actions; i < (row + 1) * c.actions; ++i) {
        if (masks[i] == 0) policy[i] = 0;
        if (masks[i] == 0 || discounts[row] == 0) continue;
        if (best < 0 || chooser[i] > chooser[best]) best = i;
        if (c.mixed) weights[i] = policy[i];
      }
      if (!c.mixed && best >= 0) weights[best] = 1;
      ends.push_back(best < 0);
    }
    for (std::size_t i = 0; i < next.size(); ++i) {
      if (weights[i / c.atoms.count] == 0) next[i] = std::numeric_limits<float>::quiet_NaN();
    }
  }

  /// The next state's probabilities or quantiles.
  [[nodiscard]] std::vector<Expected> mixture(const BackupCase& c, int row) const {
    std::vector<Sum> sums(c.atoms.count);
    if (ends[row] && c.atoms.categorical) sums[0].add(1);
    for (int i = row * c.actions; i < (row + 1) * c.actions; ++i) {
      if (weights[i] == 0) continue;
      const std::span own = row_in(next, i, sums.size());
      const std::vector<double> log_p = log_softmax_of(own);
      for (std::size_t j = 0; j < sums.size(); ++j) {
        const Expected one =
            c.atoms.categorical ? probability_of(log_p[j], sums.size()) : Expected{own[j]};
        sums[j].add(times(one, {weights[i]}));
      }
    }
    return totals(sums);
  }

  [[nodiscard]] Expected backed_up(const BackupCase& c, int row, Expected value) const {
    Sum y;
    y.add(returns[row]);
    if (!ends[row]) y.add(scaled(value, discounts[row]));
    return {std::clamp<double>(y.total().value, -c.limit(), c.limit()), y.total().tolerance};
  }

  std::vector<float> chooser, policy, next, returns, discounts;
  std::vector<std::uint8_t> masks;
  std::vector<float> weights;
  std::vector<bool> ends;
};

void check_distribution_targets(Trial& trial, const BackupCase& c) {
  const BackupBatch batch(trial, c);
  const Atoms& atoms = c.atoms;
  std::vector<Sum> expected(static_cast<std::size_t>(c.rows) * atoms.count);
  std::vector<Sum> cuts(std::size_t{2} * c.rows);
  const auto targets = trial.output("targets", expected.size());
  const auto cut = atoms.categorical ? trial.output("cut", cuts.size()) : Array<float>();
  trial.run(DistributionTargets{atoms, c.rows, c.actions, trial.input("next", batch.next).data(),
                                trial.input("chooser", batch.chooser).data(),
                                given_if(c.mixed, trial, "masks", batch.masks),
                                given_if(c.mixed, trial, "policy", batch.policy),
                                trial.input("returns", batch.returns).data(),
                                trial.input("discounts", batch.discounts).data(), -c.limit(),
                                c.limit(), targets.data(), cut.data()});

  const double spacing = (double{atoms.high} - atoms.low) / (atoms.count - 1);
  for (std::ptrdiff_t row = 0; row < c.rows; ++row) {
    const std::vector<Expected> next = batch.mixture(c, static_cast<int>(row));
    for (int j = 0; j < atoms.count; ++j) {
      const Expected y = batch.backed_up(c, static_cast<int>(row),
                                         atoms.categorical ? atom_value(atoms, j) : next[j]);
      if (!atoms.categorical) {
        expected[row * atoms.count + j].add(y);
        continue;
      }
      const double kept = std::clamp<double>(y.value, atoms.low, atoms.high);
      cuts[2 * row].add(times(next[j], {std::max(kept - y.value, 0.0), y.tolerance}));
      cuts[2 * row + 1].add(times(next[j], {std::max(y.value - kept, 0.0), y.tolerance}));
      const double slack = y.tolerance / spacing + 2 * ulp * atoms.count;
      for (int i = 0; i < atoms.count; ++i) {
        const double nearness = 1 - std::abs(kept - atom_value(atoms, i).value) / spacing;
        if (nearness < -slack) continue;
        expected[row * atoms.count + i].add(times(next[j], {std::max(nearness, 0.0), slack}));
      }
    }
  }
  expect(targets, totals(expected));
  if (atoms.categorical) expect(cut, totals(cuts));
}

}  // namespace

void add_distribution_targets(Table& table) {
  for (const auto& size : {std::array{1, 1, 2}, {17, 3, 3}, {33, 6, 51}, {2, 2, max_atoms}}) {
    for (const bool categorical : {true, false}) {
      for (const bool mixed : {false, true}) {
        const BackupCase c = {size[0], size[1], {size[2], categorical, -2, 3}, mixed};
        table.add(
            DistributionTargets::name,
            fmt::format("{} rows of {} actions of {} {}{}", size[0], size[1], size[2],
                        categorical ? "atoms" : "quantiles", mixed ? ", mixed and masked" : ""),
            [=](Trial& trial) { check_distribution_targets(trial, c); });
      }
    }
  }
}

}  // namespace qflint::kernels::cases
