#include "qflint/dqn.hpp"

#include <optional>

#include "agents/epsilon_greedy.h"
#include "agents/learner.h"
#include "agents/plans.h"
#include "agents/self_check.h"
#include "core/schedule.h"
#include "nn/parameters.h"
#include "nn/weights.h"
#include "policy/model.h"

namespace qflint {
namespace {

NetworkCost network_cost(const Network& network, const DqnSettings& settings) {
  // Activations and their gradients in the online network, and activations of up to two more
  // passes.
  const double rows = 4.0 * settings.batch_size + settings.environments;
  return {Parameters::bytes_to_train(network, rows), network.multiply_adds()};
}

struct DqnLearner final : Learner {
  explicit DqnLearner(const DqnPlan& plan)
      : Learner(plan.observations, plan.policy.action, LearnerSettings::of(plan.settings),
                network_cost(plan.network, plan.settings)),
        settings(plan.settings),
        observation_space(plan.observations),
        policy_settings(plan.policy),
        network(plan.network) {
    if (settings.double_q) {
      online_on_next.emplace(device(), network, batch.rows, ends_on(batch.next_observations),
                             parameters.online());
    }
    record();
  }

  /// One update, from a batch of (s, a, R, discount, s').
  void update(int /*phase*/) override {
    temporal_difference(batch.rows, loss_statistics());
    online.backward(batch.rows, batch.choices());
    parameters.apply_gradients();
  }

  /// td_error = Q(s, a) - (R + discount * Qtarget(s', a*)), with its loss and the loss's gradient.
  void temporal_difference(int rows, kernels::LossStatistics* statistics) {
    target.forward(rows);
    if (online_on_next) online_on_next->forward(rows);
    online.forward(rows, batch.choices());
    device().run(kernels::TdLoss{
        .rows = rows,
        .action_count = policy_settings.action.count,
        .q = online.output().floats(),
        .next_q = target.output().floats(),
        .next_q_chooser = (online_on_next ? *online_on_next : target).output().floats(),
        .next_masks = batch.next_masks.data(),
        .actions = batch.choices(),
        .returns = batch.returns.data(),
        .discounts = batch.discounts.data(),
        .weights = batch.weights.data(),
        .loss = settings.loss,
        .target_min = static_cast<float>(settings.target.min),
        .target_max = static_cast<float>(settings.target.max),
        .td_errors = batch.td_errors.data(),
        .grad = online.output().grad.data,
        .statistics = statistics});
  }

  void act(std::span<const Observation> observations, std::span<Action> actions,
           Exploration wanted) override {
    const double epsilon = wanted.explore ? wanted.epsilon.value_or(exploration()) : 0;
    if (epsilon > 0 && settings.hold_random > 1) notice_restarts(observations);
    actor.act(observations, epsilon, actions);
  }

  [[nodiscard]] double exploration() const override { return value_at(settings.epsilon, counts()); }

  float td_error(const Transition& transition) {
    recorder.check(transition);
    upload_first_row(recorder.stack_at(0, transition.observation), batch.observations);
    upload_first_row(recorder.stack_after(0, transition), batch.next_observations);
    batch.next_masks.upload(recorder.learnt_mask(transition.next_observation));
    batch.actions.set(transition.action.index);
    batch.returns.set(recorder.learnt_reward(transition.reward));
    batch.discounts.set(transition.terminated ? 0 : static_cast<float>(settings.gamma));
    evaluate(1);
    return batch.td_errors.get();
  }

  void upload_first_row(std::span<const std::byte> stack, const kernels::Buffer<std::byte>& to) {
    recorder.frames().place(stack, 0, batch.rows, [&](std::size_t offset, auto piece) {
      device().upload(to.data() + offset, piece.data(), piece.size());
    });
  }

  [[nodiscard]] Pass::Ends ends_on(const kernels::Buffer<std::byte>& observations) const {
    return {recorder.frames().views(observations.data(), batch.rows)};
  }

  void set_weights(const Policy& policy) override {
    parameters.assign(model_of(policy)->block_for(policy_settings, network));
  }

  [[nodiscard]] Policy policy() override {
    return policy_of(
        std::make_shared<PolicyModel>(policy_settings, network, parameters.download()));
  }

  void visit_algorithm(const Archive& archive) override {
    parameters.visit(archive.in("network"), &network);
    actor.visit(archive.in("exploration"));
  }

  [[nodiscard]] Blueprint blueprint() const override {
    return {settings, observation_space, policy_settings.action};
  }

  [[nodiscard]] const char* cure_for_rivals() const override {
    return "One Dqn chooses for a whole team, so give each side an agent of its own";
  }

  void examine_networks(std::vector<Warning>& found) override {
    examine_rate(settings.optimizer, "optimizer", found);
  }

  void end_episode(int environment) override { actor.end_episode(environment); }

  void evaluate(int rows) override { temporal_difference(rows, nullptr); }
  void follow_schedules() override { parameters.follow_schedule(counts()); }
  void blend_targets(float tau) override { parameters.update_target(tau); }

  DqnSettings settings;
  ObservationSpace observation_space;
  PolicySettings policy_settings;
  Network network;
  Recorder& recorder = experience().recorder();
  DeviceBatch& batch = experience().batch();
  Parameters parameters{device(), initial_weights(network, settings.seed), settings.optimizer,
                        settings.target, experience().draws()};
  Pass online{device(),
              network,
              batch.rows,
              ends_on(batch.observations),
              parameters.online(),
              parameters.gradients()};
  Pass target{device(), network, batch.rows, ends_on(batch.next_observations), parameters.target()};
  std::optional<Pass> online_on_next;  ///< Chooses a* in double DQN.
  EpsilonGreedy actor{device(),
                      network,
                      parameters.online(),
                      recorder,
                      settings.environments,
                      static_cast<std::uint64_t>(settings.seed),
                      settings.hold_random};
};

}  // namespace

std::unique_ptr<Learner> make_dqn_learner(const DqnPlan& plan) {
  return std::make_unique<DqnLearner>(plan);
}

Dqn::Dqn(const ObservationSpace& observations, const ActionSpace& actions,
         const DqnSettings& settings)
    : Agent(make_checked_learner({settings, observations, actions})) {}

float Dqn::td_error(const Transition& transition) {
  return Learner::of<DqnLearner>(*this).td_error(transition);
}

const DqnSettings& Dqn::settings() const { return Learner::of<DqnLearner>(*this).settings; }

}  // namespace qflint
