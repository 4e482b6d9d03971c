#include "qflint/dqn.hpp"

#include <optional>

#include "agents/declare.h"
#include "agents/epsilon_greedy.h"
#include "agents/learner.h"
#include "agents/self_check.h"
#include "core/declarations.h"
#include "core/require.h"
#include "core/schedule.h"
#include "core/space.h"
#include "nn/parameters.h"
#include "nn/weights.h"
#include "policy/model.h"

namespace qflint {
namespace {

NetworkCost network_cost(const PolicySettings& description, const DqnSettings& settings) {
  require(!description.action.continuous(),
          "dqn needs a choice among actions, but the task's are continuous: use sac, td3, ddpg or "
          "maddpg");
  const NetworkSettings defaults;
  require(description.observation.type == ElementType::text ||
              (settings.network.embedding == defaults.embedding &&
               settings.network.lstm == defaults.lstm),
          "network.embedding and network.lstm have no effect unless observations are text");
  // Activations and grads of the online network, and activations of up to two more passes.
  const double rows = 4.0 * settings.batch_size + settings.environments;
  const Layouts layouts = lay_out(description);
  return {Parameters::bytes_to_train(layouts, rows), layouts.sum(&Layout::multiply_adds)};
}

struct DqnLearner final : Learner {
  DqnLearner(const DqnSettings& checked_settings, const PolicySettings& description)
      : Learner(description.observation, description.action, LearnerSettings::of(checked_settings),
                network_cost(description, checked_settings)),
        settings(checked_settings),
        policy_settings(description) {
    check(settings.epsilon, "epsilon");
    if (settings.double_q) {
      online_on_next.emplace(device(), layout, batch.rows, batch.next_observations.data(),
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
    device().run(
        kernels::TdLoss{.rows = rows,
                        .action_count = layout.outputs(),
                        .q = online.output(),
                        .next_q = target.output(),
                        .next_q_chooser = (online_on_next ? *online_on_next : target).output(),
                        .next_masks = batch.next_masks.data(),
                        .actions = batch.choices(),
                        .returns = batch.returns.data(),
                        .discounts = batch.discounts.data(),
                        .weights = batch.weights.data(),
                        .loss = settings.loss,
                        .target_min = static_cast<float>(settings.target.min),
                        .target_max = static_cast<float>(settings.target.max),
                        .td_errors = batch.td_errors.data(),
                        .grad = online.output_grad(),
                        .statistics = statistics});
  }

  void act(std::span<const Observation> observations, std::span<Action> actions,
           Exploration wanted) override {
    const double epsilon = wanted.explore ? wanted.epsilon.value_or(exploration()) : 0;
    if (epsilon > 0 && settings.hold_random > 1) notice_restarts(observations);
    actor.act(observations, recorder, epsilon, actions);
  }

  [[nodiscard]] double exploration() const override { return value_at(settings.epsilon, counts()); }

  float td_error(const Transition& transition) {
    recorder.check(transition);
    batch.observations.upload(recorder.stack_at(0, transition.observation));
    batch.next_observations.upload(recorder.stack_after(0, transition));
    batch.next_masks.upload(recorder.learnt_mask(transition.next_observation));
    batch.actions.set(transition.action.index);
    batch.returns.set(recorder.learnt_reward(transition.reward));
    batch.discounts.set(transition.terminated ? 0 : static_cast<float>(settings.gamma));
    evaluate(1);
    return batch.td_errors.get();
  }

  void set_weights(const Policy& policy) override {
    require(policy.observation_space().vocabulary == known_words(policy_settings.observation),
            "the policy's vocabulary is not the agent's");
    parameters.assign(model_of(policy)->block_for(layouts));
  }

  [[nodiscard]] Policy policy() override {
    return policy_of(std::make_shared<PolicyModel>(policy_settings, parameters.download()));
  }

  void visit_algorithm(const Archive& archive) override {
    parameters.visit(archive.in("network"), &layouts);
    actor.visit(archive.in("exploration"));
  }

  [[nodiscard]] Blueprint blueprint() const override {
    return {settings, policy_settings.observation, policy_settings.action};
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
  PolicySettings policy_settings;
  Layouts layouts = lay_out(policy_settings);
  const Layout& layout = layouts[0];
  Recorder& recorder = experience().recorder();
  DeviceBatch& batch = experience().batch();
  Parameters parameters{device(), initial_weights(layouts, settings.seed), settings.optimizer,
                        settings.target, experience().draws()};
  Pass online{device(),
              layout,
              batch.rows,
              batch.observations.data(),
              parameters.online(),
              parameters.gradients()};
  Pass target{device(), layout, batch.rows, batch.next_observations.data(), parameters.target()};
  std::optional<Pass> online_on_next;  ///< Chooses a* in double DQN.
  EpsilonGreedy actor{device(),
                      layout,
                      parameters.online(),
                      settings.environments,
                      static_cast<std::uint64_t>(settings.seed),
                      settings.hold_random};
};

}  // namespace

std::unique_ptr<Learner> make_dqn_learner(const DqnSettings& settings,
                                          const ObservationSpace& observations,
                                          const ActionSpace& actions) {
  return std::make_unique<DqnLearner>(
      checked(settings), PolicySettings{observations, actions, settings.frames, settings.network});
}

Dqn::Dqn(const ObservationSpace& observations, const ActionSpace& actions,
         const DqnSettings& settings)
    : Agent(make_checked_learner({settings, observations, actions})) {}

float Dqn::td_error(const Transition& transition) {
  return Learner::of<DqnLearner>(*this).td_error(transition);
}

const DqnSettings& Dqn::settings() const { return Learner::of<DqnLearner>(*this).settings; }

}  // namespace qflint
