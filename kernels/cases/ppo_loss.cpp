#include "kernels/cases/loss_statistics.h"
#include "kernels/cases/random_policy.h"

namespace qflint::kernels::cases {
namespace {

/// A minibatch whose ratios and values lie on both sides of each clip, but never at its edge.
struct PpoBatch {
  static constexpr float clip = 0.25F;
  static constexpr float value_weight = 0.75F;
  static constexpr float entropy_weight = 0.125F;

  PpoBatch(Trial& trial, const PolicyShape& shape, bool with_options, bool with_gaps)
      : pi(trial, shape),
        taken(pi.take_actions(trial)),
        advantages(trial.floats(shape.rows, -2, 2)),
        values(trial.floats(shape.rows)),
        value_clip(with_options ? 0.5F : 0),
        normalises(with_options) {
    const auto either_way = [&](std::array<float, 2> sizes) {
      return sizes[trial.index(2)] * (trial.chance(0.5) ? 1.0F : -1.0F);
    };
    for (int row = 0; row < shape.rows; ++row) {
      const auto now = static_cast<float>(pi.likelihood(row, pi.row_of(row))[0]);
      old_log_probabilities.push_back(now + either_way({0.1F, 0.5F}));
      old_values.push_back(values[row] + either_way({0.2F, 1}));
      targets.push_back(values[row] + either_way({0.1F, 1.5F}));
      weights.push_back(with_gaps && row > 0 && trial.chance(0.3) ? 0 : 1);
    }
  }

  [[nodiscard]] double advantage(int row) const {
    const bool scaled = normalises && pi.shape.rows > 1;
    return scaled ? (advantages[row] - 0.5) / (2 + 1e-8) : advantages[row];
  }

  /// A row's term in the mean.
  [[nodiscard]] double loss(int row, const double* outputs, double value, double shift = 0) const {
    const auto [log_probability, entropy] = pi.likelihood(row, outputs);
    const double ratio = std::exp(log_probability + shift - old_log_probabilities[row]);
    const double held =
        std::clamp<double>(value, old_values[row] - value_clip, old_values[row] + value_clip);
    const double square = std::max(std::pow(value - targets[row], 2),
                                   value_clip > 0 ? std::pow(held - targets[row], 2) : 0);
    return weights[row] *
           (value_weight * square / 2 - entropy_weight * entropy -
            std::min(ratio * advantage(row),
                     std::clamp(ratio, 1.0 - clip, 1.0 + clip) * advantage(row))) /
           pi.shape.rows;
  }

  RandomPolicy pi;
  TakenActions taken;
  std::vector<float> advantages, values, old_log_probabilities, old_values, targets, weights;
  float value_clip;
  bool normalises;
};

void expect_sums(const PpoBatch& batch, const ReportedLoss& reported, const PpoStatistics& epoch,
                 double before) {
  const RandomPolicy& pi = batch.pi;
  const int rows = pi.shape.rows;
  const auto counted = static_cast<double>(std::ranges::count(batch.weights, 1));
  Sum loss;
  Sum value;
  Sum error;
  std::vector<Sum> sums(4);
  for (Sum& sum : sums) sum.add(before);
  for (int row = 0; row < rows; ++row) {
    if (batch.weights[row] == 0) continue;
    const auto [log_probability, entropy] = pi.likelihood(row, pi.row_of(row));
    const double log_ratio = log_probability - batch.old_log_probabilities[row];
    loss.add({batch.loss(row, pi.row_of(row), batch.values[row]) * rows / counted,
              4 * pi.tolerance() / counted});
    value.add(batch.values[row] / counted);
    error.add(std::abs(1.0 * batch.values[row] - batch.targets[row]) / counted);
    sums[0].add(1);
    sums[1].add({entropy, pi.tolerance()});
    sums[2].add({std::expm1(log_ratio) - log_ratio, pi.tolerance()});
    sums[3].add(std::abs(std::expm1(log_ratio)) > PpoBatch::clip ? 1 : 0);
  }
  reported.expect_means(loss, value, error);
  expect("epoch", {epoch.samples, epoch.entropy, epoch.approximate_kl, epoch.clipped},
         totals(sums));
}

/// The gradients are held to differences of the loss.
void check_ppo_loss(Trial& trial, const PolicyShape& shape, bool with_options, bool with_gaps) {
  PpoBatch batch(trial, shape, with_options, with_gaps);
  RandomPolicy& pi = batch.pi;
  const int rows = shape.rows;
  const int width = pi.head.width;
  const auto head_grad = trial.output("head_grad", pi.outputs.size());
  const auto value_grad = trial.output("value_grad", rows);
  const auto log_probability_grad = trial.output("log_probability_grad", rows);
  const auto log_std_grad = trial.output("log_std_grad", shape.size);
  const auto epoch = trial.state<PpoStatistics>("epoch", {{3, 3, 3, 3}});
  const ReportedLoss reported(trial);
  const Moments moments = {1.0 * rows, 0.5, 4.0 * (rows - 1)};
  trial.run(PpoLoss{rows,
                    pi.head,
                    batch.taken,
                    trial.input("values", batch.values).data(),
                    trial.input("old_log_probabilities", batch.old_log_probabilities).data(),
                    trial.input("old_values", batch.old_values).data(),
                    trial.input("advantages", batch.advantages).data(),
                    trial.input("targets", batch.targets).data(),
                    with_options ? trial.input("moments", std::vector{moments}).data() : nullptr,
                    PpoBatch::clip,
                    batch.value_clip,
                    PpoBatch::value_weight,
                    PpoBatch::entropy_weight,
                    head_grad.data(),
                    value_grad.data(),
                    log_probability_grad.data(),
                    log_std_grad.data(),
                    reported.data(),
                    epoch.data(),
                    with_options,
                    with_gaps ? trial.input("weights", batch.weights).data() : nullptr});

  // A gradient has the ratio's relative error, and |ratio A| < 4.
  const auto inexact = [&](Expected slope) {
    return Expected{slope.value,
                    slope.tolerance + pi.tolerance() * (std::abs(slope.value) + 4.0 / rows)};
  };
  std::vector<Expected> by_head;
  std::vector<Expected> by_value(rows);
  std::vector<Expected> by_log_probability(rows);
  std::vector<Sum> by_log_std(shape.size);
  for (int row = 0; row < rows; ++row) {
    std::vector<double> at(pi.row_of(row), pi.row_of(row) + width);
    at.insert(at.end(), {batch.values[row], 0});
    const auto loss = [&] { return batch.loss(row, at.data(), at[width], at[width + 1]); };
    const std::vector<Expected> slopes = finite_differences(at, loss);
    for (int i = 0; i < width; ++i) by_head.push_back(inexact(slopes[i]));
    by_value[row] = {slopes[width].value, slopes[width].tolerance + 4 * ulp / rows};
    by_log_probability[row] = inexact(slopes[width + 1]);
    const std::vector<Expected> terms = finite_differences(pi.log_std, loss);
    for (int i = 0; i < shape.size; ++i) by_log_std[i].add(inexact(terms[i]));
  }
  expect(head_grad, by_head);
  expect(value_grad, by_value);
  expect(log_probability_grad, by_log_probability);
  if (shape.size > 0) expect(log_std_grad, totals(by_log_std));
  expect_sums(batch, reported, epoch.values()[0], with_options ? 0 : 3);
}

}  // namespace

void add_ppo_loss(Table& table) {
  for (const PolicyShape& shape : policy_shapes()) {
    for (const bool options : {false, true}) {
      table.add(PpoLoss::name, shape.name() + (options ? ", normalised and V clipped" : ""),
                [=](Trial& trial) { check_ppo_loss(trial, shape, options, false); });
    }
    table.add(PpoLoss::name, shape.name() + ", with rows of no weight",
              [=](Trial& trial) { check_ppo_loss(trial, shape, true, true); });
  }
}

}  // namespace qflint::kernels::cases
