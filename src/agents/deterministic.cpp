// Deterministic policy gradients: MADDPG. DDPG is its case with one agent, and TD3 is DDPG with
// twin critics, smoothed target actions and delayed actors.
#include "agents/actor_critic_learner.h"
#include "agents/saturation.h"

namespace qflint {
namespace {

class DeterministicLearner final : public ActorCriticLearner {
 public:
  explicit DeterministicLearner(const ActorCriticPlan& plan)
      : ActorCriticLearner(plan),
        action_grads_(device(), static_cast<std::size_t>(rows_) * plan.team.action_size) {
    for (int agent = 0; agent < plan.team.agents(); ++agent) {
      const Share& share = plan.team.shares[agent];
      const auto ends_in = [&](kernels::Matrix inputs) -> DensePass::Ends {
        return {inputs.from(share.observation_start),
                inputs.from(plan.team.observation_size + share.action_start)};
      };
      const std::span<const LayerLayout> layers = plan.actors[agent].layers();
      const std::size_t start = plan.actors.start(agent);
      DensePass::Ends ends = ends_in(critics_.policy_inputs(agent % plan.critic_shape.teams));
      ends.output_grad = action_grads().from(share.action_start);
      online_.emplace_back(device(), layers, rows_, ends, actors_.online() + start,
                           actors_.gradients() + start);
      targets_.emplace_back(device(), layers, rows_, ends_in(critics_.next_inputs()),
                            actors_.target() + start);
    }
    record(plan.delay);
  }

 private:
  void update(int phase) override {
    // Critics: minimise (Q(s, a) - y)^2.
    temporal_difference(rows_, loss_statistics());
    critics_.fit();
    if (phase != plan_.delay - 1) return;

    // Actors: maximise Q(s, actor(s)). The targets follow within each step of Adam.
    policy_gradient(Activation::tanh);
    if (plan_.settings.saturation_penalty > 0) penalise_saturation();
    for (DensePass& actor : online_) actor.backward(rows_);
    if (plan_.delay > 1) device().run(kernels::Tick{actor_steps_.data()});
    actors_.apply_gradients();
  }

  /// Writes the gradient of -mean Q(s, actor(s)) into `action_grads`, back through `last`.
  void policy_gradient(Activation last) {
    for (DensePass& actor : online_) actor.forward(rows_);
    const auto [teams, twins] = plan_.critic_shape;
    for (int team = 0; team < teams; ++team) critics_.appraise(team * twins);
    for (int team = 0; team < teams; ++team) {
      critics_.differentiate(team * twins, actions_of(team, last));
    }
  }

  /// y = R + discount * Qtarget(s', target_actor(s'))
  void temporal_difference(int rows, kernels::LossStatistics* statistics) {
    read_batch(rows);
    for (DensePass& actor : targets_) actor.forward(rows);
    if (plan_.algorithm == ActorCritic::Algorithm::td3) {
      const Td3Settings& td3 = plan_.settings.td3;
      device().run(kernels::SmoothActions{critics_.next_inputs().from(plan_.team.observation_size),
                                          rows, plan_.team.action_size,
                                          static_cast<float>(td3.target_noise),
                                          static_cast<float>(td3.target_noise_limit), draw()});
    }
    critics_.measure(rows, {}, statistics);
  }

  void penalise_saturation() {
    for (int agent = 0; agent < plan_.team.agents(); ++agent) {
      const Share& share = plan_.team.shares[agent];
      device().run(kernels::SaturationPenalty{
          online_[agent].output(), action_grads().from(share.action_start), rows_,
          share.action_size, static_cast<float>(plan_.settings.saturation_penalty)});
    }
  }

  void evaluate(int rows) override { temporal_difference(rows, nullptr); }

  void examine_networks(std::vector<Warning>& found) override {
    ActorCriticLearner::examine_networks(found);
    read_batch(rows_);
    policy_gradient(Activation::identity);
    const std::vector<float> gradients = action_grads_.to_vector();
    Saturation saturation;
    for (int agent = 0; agent < plan_.team.agents(); ++agent) {
      const Share& share = plan_.team.shares[agent];
      std::vector<float> actions(share.action_size);
      for (int row = 0; row < rows_; ++row) {
        device().download(actions.data(), online_[agent].output().row(row),
                          actions.size() * sizeof(float));
        saturation.add(actions, &gradients[row * plan_.team.action_size + share.action_start]);
      }
    }
    if (const std::optional<Warning> warning = saturation.warning()) found.push_back(*warning);
  }

  [[nodiscard]] kernels::Matrix action_grads() const {
    return {action_grads_.data(), plan_.team.action_size};
  }

  /// A shared critic steers every actor. An agent's own steers just that agent, beside the others'
  /// replayed actions.
  [[nodiscard]] DensePass::InputGrad actions_of(int team, Activation last) const {
    if (plan_.critic_shape.teams == 1) return {action_grads(), 0, plan_.team.action_size, last};
    const Share& share = plan_.team.shares[team];
    return {action_grads().from(share.action_start), share.action_start, share.action_size, last};
  }

  kernels::Buffer<float> action_grads_;
  std::vector<DensePass> online_;
  std::vector<DensePass> targets_;
};

}  // namespace

std::unique_ptr<ActorCriticLearner> make_deterministic_learner(const ActorCriticPlan& plan) {
  return std::make_unique<DeterministicLearner>(plan);
}

}  // namespace qflint
