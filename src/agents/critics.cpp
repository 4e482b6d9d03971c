#include "agents/critics.h"

#include <cmath>

#include "nn/weights.h"

namespace qflint {
namespace {

/// Where the actors have target networks, a target interval in updates counts actor updates. So the
/// critics' interval is `delay` times as long.
TargetSettings target_of_critics(const ActorCriticPlan& plan) {
  TargetSettings target = plan.settings.target;
  if (!is_soft(plan.algorithm)) target.every *= plan.delay;
  return target;
}

Schedule fading(const AnchorSettings& anchor) {
  return {.kind = Schedule::Kind::multiplicative,
          .start = anchor.weight,
          .end = 0,
          .factor = std::exp2(-1 / static_cast<double>(anchor.half_life)),
          .unit = Unit::updates};
}

}  // namespace

Critics::Critics(kernels::Device& device, const ActorCriticPlan& plan, DeviceBatch& batch,
                 kernels::CountsView counts)
    : device_(device),
      plan_(plan),
      network_(plan.critics.network),
      features_(plan.critics.features),
      batch_(batch),
      counts_(counts),
      draw_{static_cast<std::uint64_t>(plan.settings.seed), counts.updates},
      width_(plan.team.observation_size + plan.team.action_size),
      parameters_(device, initial_weights(network_, plan.settings.seed, 1),
                  plan.settings.critic.optimizer, target_of_critics(plan), counts.updates),
      rows_(device, batch.slots.size() * width_ * (1 + plan.critic_shape.teams)),
      next_rows_(device, batch.slots.size() * width_),
      q_(device, batch.slots.size() * plan.critic_shape.count() * plan.critic_shape.outputs),
      next_q_(device, q_.size()),
      policy_q_(device, q_.size()),
      q_grad_(device, q_.size()),
      ascent_(device, batch.slots.size() * plan.critic_shape.outputs),
      quantile_targets_(device, plan.critic_shape.outputs > 1 ? q_.size() : 0),
      anchor_(device, plan.settings.anchor.weight > 0 ? 1 : 0),
      expanded_actions_(device, plan.team.chooses ? batch.slots.size() * plan.team.action_size : 0),
      on_replay_(device, network_, batch.rows,
                 {views(batch.observations, rows(0)), columns(q_, q_grad_), batch.unrolling},
                 parameters_.online(), parameters_.gradients()),
      next_encoder_(encoder_of_next()),
      on_next_(device, network_.part(network_.outputs(), features_), batch.rows,
               {next_observations(), columns(next_q_), batch.next_unrolling},
               parameters_.target()) {
  ascent_.upload(std::vector(ascent_.size(), -1.0F / static_cast<float>(ascent_.size())));
}

InputViews Critics::views(const kernels::Buffer<std::byte>& frames, kernels::Matrix vectors) const {
  InputViews all = plan_.frames.views(frames.data(), batch_.rows, vectors);
  all["action"] = {vectors.data + plan_.team.observation_size, vectors.stride};
  return all;
}

kernels::Matrix Critics::block(const kernels::Buffer<float>& values, int critic) const {
  return {values.data() + critic * ascent_.size(), plan_.critic_shape.outputs};
}

kernels::Matrix Critics::column(const kernels::Buffer<float>& values, int critic) const {
  if (values.size() == 0) return {};
  const int outputs = plan_.critic_shape.outputs;
  if (outputs == 1) return block(values, critic);
  return kernels::Matrix{values.data(), plan_.critic_shape.count() * outputs}.from(critic *
                                                                                   outputs);
}

std::vector<OutputView> Critics::columns(const kernels::Buffer<float>& values,
                                         const kernels::Buffer<float>& grads) const {
  std::vector<OutputView> outputs(plan_.critic_shape.count());
  for (int i = 0; i < std::ssize(outputs); ++i) outputs[i] = {column(values, i), column(grads, i)};
  return outputs;
}

std::optional<Pass> Critics::encoder_of_next() {
  if (features_.empty()) return {};
  std::vector<ValueId> outputs(features_.size());
  std::ranges::transform(features_, outputs.begin(), &Cut::value);
  return Pass(device_, network_.part(outputs), batch_.rows,
              {views(batch_.next_observations, next_rows())}, parameters_.online());
}

InputViews Critics::observations(int team) const {
  InputViews all = views(batch_.observations, rows(1 + team));
  for (const Cut& feature : features_) all[feature.name] = on_replay_.view_of(feature.value);
  return all;
}

InputViews Critics::next_observations() const {
  InputViews all = views(batch_.next_observations, next_rows());
  if (next_encoder_) next_encoder_->offer_outputs(features_, all);
  return all;
}

const float* Critics::expand_choices(int count) {
  const kernels::Matrix stored = {reinterpret_cast<float*>(batch_.actions.data()),
                                  static_cast<int>(plan_.policy.action.low.size())};
  for (const Share& share : plan_.team.shares) {
    const kernels::Matrix own = {expanded_actions_.data() + share.action_start,
                                 plan_.team.action_size};
    if (share.chooses) {
      device_.run(kernels::OneHot{count, share.action_size, stored.from(share.value_start), own});
    } else {
      device_.run(
          kernels::Rearrange{stored.from(share.value_start), own, count, 1, share.action_size});
    }
  }
  return expanded_actions_.data();
}

void Critics::read_batch(int count, kernels::Normalisation normalisation) {
  const float* actions = plan_.team.chooses ? expand_choices(count)
                                            : reinterpret_cast<const float*>(batch_.actions.data());
  device_.run(kernels::CriticInputs{
      .rows = count,
      .observation_size = plan_.team.observation_size,
      .action_size = plan_.team.action_size,
      // Actors learn only from whole batches.
      .copies = count == batch_.rows ? 1 + plan_.critic_shape.teams : 1,
      .observations = reinterpret_cast<const float*>(batch_.observations.data()),
      .next_observations = reinterpret_cast<const float*>(batch_.next_observations.data()),
      .actions = actions,
      .normalisation = normalisation,
      .inputs = rows_.data(),
      .next_inputs = next_rows_.data()});
  if (next_encoder_) next_encoder_->forward(count);
}

void Critics::td_errors(int count, EntropyBonus bonus, kernels::LossStatistics* statistics) {
  on_next_.forward(count);
  on_replay_.forward(count);
  if (plan_.critic_shape.outputs > 1) return quantile_loss(count, bonus, statistics);
  value_loss(count, bonus, statistics);
}

void Critics::value_loss(int count, EntropyBonus bonus, kernels::LossStatistics* statistics) {
  device_.run(kernels::CriticLoss{.rows = count,
                                  .agents = plan_.team.agents(),
                                  .teams = plan_.critic_shape.teams,
                                  .twins = plan_.critic_shape.twins,
                                  .stride = batch_.rows,
                                  .q = q_.data(),
                                  .next_q = next_q_.data(),
                                  .returns = batch_.returns.data(),
                                  .discounts = batch_.discounts.data(),
                                  .weights = batch_.weights.data(),
                                  .next_log_probabilities = bonus.next_log_probabilities,
                                  .log_temperature = bonus.log_temperature,
                                  .target_min = static_cast<float>(plan_.settings.target.min),
                                  .target_max = static_cast<float>(plan_.settings.target.max),
                                  .td_errors = batch_.td_errors.data(),
                                  .grad = q_grad_.data(),
                                  .statistics = statistics,
                                  .subset = plan_.settings.ensemble.subset,
                                  .draw = draw_,
                                  .presence = batch_.presence.data()});
}

/// TQC: every quantile of every critic regresses to the pooled targets, minus the highest ones.
void Critics::quantile_loss(int count, EntropyBonus bonus, kernels::LossStatistics* statistics) {
  const auto [teams, critics, quantiles] = plan_.critic_shape;
  const int kept = critics * (quantiles - plan_.settings.tqc.dropped);
  device_.run(kernels::TruncatedTargets{
      count, critics * quantiles, kept, next_q_.data(), batch_.returns.data(),
      batch_.discounts.data(), bonus.next_log_probabilities, bonus.log_temperature,
      static_cast<float>(plan_.settings.target.min), static_cast<float>(plan_.settings.target.max),
      quantile_targets_.data()});
  device_.run(kernels::QuantileLoss{count, critics, quantiles, kept, q_.data(), nullptr,
                                    quantile_targets_.data(), batch_.weights.data(),
                                    1 / static_cast<float>(critics * quantiles),
                                    batch_.td_errors.data(), q_grad_.data(), statistics});
}

void Critics::clone(const Share& share, int first, int critics, kernels::Matrix policy,
                    kernels::Matrix grad) {
  const double weight = plan_.settings.demonstrations.cloning;
  if (weight == 0 && anchor_.size() == 0) return;
  if (anchor_.size() > 0)
    device_.run(kernels::FollowSchedule{fading(plan_.settings.anchor), counts_, anchor_.data()});
  const kernels::Matrix taken = rows(0).from(plan_.team.observation_size + share.action_start);
  device_.run(kernels::ContinuousCloningLoss{
      batch_.rows, batch_.replayed, share.action_size, static_cast<float>(weight),
      policy_values(first), critics * static_cast<int>(ascent_.size()), is_soft(plan_.algorithm),
      policy, taken, grad, anchor_.data()});
}

void Critics::mask_untrained_rows(kernels::Matrix grad, int columns) {
  if (const float* weights = batch_.step_weights()) {
    device_.run(kernels::WeighRows{batch_.rows, columns, grad, weights});
  }
}

void Critics::update() {
  on_replay_.backward(batch_.rows);
  parameters_.apply_gradients();
}

Pass Critics::on_policy(int critic, InputView wanted) {
  InputViews inputs = observations(critic / plan_.critic_shape.twins);
  InputView& action = inputs["action"];
  wanted.data = action.data;
  wanted.stride = action.stride;
  action = wanted;
  std::vector<Cut> known = features_;
  for (const Cut& memory : plan_.critics.memory) {
    inputs[memory.name] = on_replay_.view_of(known.emplace_back(memory).value);
  }
  return {device_,
          network_.part({&network_.outputs()[critic], 1}, known),
          batch_.rows,
          {inputs, {{block(policy_q_, critic), block(ascent_, 0)}}},
          parameters_.online()};
}

}  // namespace qflint
