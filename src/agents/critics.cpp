#include "agents/critics.h"

#include "nn/weights.h"

namespace qflint {

Layouts Critics::lay_out(const Team& team, CriticShape shape, const RoleSettings& settings) {
  const Layout one({.width = team.observation_size + team.action_size},
                   {.hidden = settings.hidden, .activation = settings.activation}, 1);
  Layouts layouts;
  for (int critic = 0; critic < shape.count(); ++critic) layouts.add(one);
  return layouts;
}

Critics::Critics(kernels::Device& device, const Team& team, CriticShape shape,
                 const ActorCriticSettings& settings, DeviceBatch& batch, const std::uint64_t* step)
    : device_(device),
      team_(team),
      shape_(shape),
      target_(settings.target),
      batch_(batch),
      width_(team.observation_size + team.action_size),
      layouts_(lay_out(team, shape, settings.critic)),
      parameters_(device, initial_weights(layouts_, settings.seed, 1), settings.critic.optimizer,
                  settings.target, step),
      inputs_(device, batch.slots.size() * width_ * (1 + shape.teams)),
      next_inputs_(device, batch.slots.size() * width_),
      q_(device, batch.slots.size() * shape.count()),
      next_q_(device, q_.size()),
      policy_q_(device, q_.size()),
      q_grad_(device, q_.size()),
      ascent_(device, batch.rows) {
  ascent_.upload(std::vector(batch.rows, -1.0F / static_cast<float>(batch.rows)));
  for (int critic = 0; critic < shape.count(); ++critic) {
    const auto column = [&](const kernels::Buffer<float>& values) {
      return kernels::Matrix{values.data() + static_cast<std::ptrdiff_t>(critic) * batch.rows, 1};
    };
    const std::span<const LayerLayout> layers = layouts_[critic].layers();
    const std::size_t start = layouts_.start(critic);
    using Ends = DensePass::Ends;
    on_replay_.emplace_back(device, layers, batch.rows,
                            Ends{inputs(0), column(q_), column(q_grad_)},
                            parameters_.online() + start, parameters_.gradients() + start);
    on_next_.emplace_back(device, layers, batch.rows, Ends{next_inputs(), column(next_q_)},
                          parameters_.target() + start);
    on_policy_.emplace_back(
        device, layers, batch.rows,
        Ends{policy_inputs(critic / shape.twins), column(policy_q_), {ascent_.data(), 1}},
        parameters_.online() + start);
  }
}

void Critics::read_batch(int rows, kernels::Normalisation normalisation) {
  device_.run(kernels::CriticInputs{
      .rows = rows,
      .observation_size = team_.observation_size,
      .action_size = team_.action_size,
      .copies =
          rows == batch_.rows ? 1 + shape_.teams : 1,  // Actors learn only from whole batches.
      .observations = reinterpret_cast<const float*>(batch_.observations.data()),
      .next_observations = reinterpret_cast<const float*>(batch_.next_observations.data()),
      .actions = reinterpret_cast<const float*>(batch_.actions.data()),
      .normalisation = normalisation,
      .inputs = inputs_.data(),
      .next_inputs = next_inputs_.data()});
}

void Critics::measure(int rows, EntropyBonus bonus, kernels::LossStatistics* statistics) {
  for (DensePass& critic : on_next_) critic.forward(rows);
  for (DensePass& critic : on_replay_) critic.forward(rows);
  device_.run(kernels::CriticLoss{.rows = rows,
                                  .agents = team_.agents(),
                                  .teams = shape_.teams,
                                  .twins = shape_.twins,
                                  .stride = batch_.rows,
                                  .q = q_.data(),
                                  .next_q = next_q_.data(),
                                  .returns = batch_.returns.data(),
                                  .discounts = batch_.discounts.data(),
                                  .weights = batch_.weights.data(),
                                  .next_log_probabilities = bonus.next_log_probabilities,
                                  .log_temperature = bonus.log_temperature,
                                  .target_min = static_cast<float>(target_.min),
                                  .target_max = static_cast<float>(target_.max),
                                  .td_errors = batch_.td_errors.data(),
                                  .grad = q_grad_.data(),
                                  .statistics = statistics});
}

void Critics::fit() {
  for (DensePass& critic : on_replay_) critic.backward(batch_.rows);
  parameters_.apply_gradients();
}

void Critics::differentiate(int critic, DensePass::InputGrad actions) {
  actions.begin += team_.observation_size;
  on_policy_[critic].backward(batch_.rows, actions);
}

}  // namespace qflint
