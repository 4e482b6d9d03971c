// Deterministic policy gradients: MADDPG. DDPG is its single-agent case, and TD3 is DDPG with twin
// critics, target policy smoothing and delayed actor updates. An agent with discrete actions
// selects them through a Gumbel softmax.
#include "agents/actor_critic_algorithm.h"
#include "agents/registry.h"
#include "agents/saturation.h"

namespace qflint {
namespace {

/// The weight of mean logits^2 in the loss of an actor with discrete actions.
constexpr float logit_penalty = 0.001F;

class MaddpgAlgorithm final : public ActorCriticAlgorithm {
 public:
  using ActorCriticAlgorithm::ActorCriticAlgorithm;

 private:
  void update(int phase) override {
    // Critics: minimise (Q(s, a) - y)^2.
    td_loss(rows_, statistics_);
    critics_.update();
    if (phase != plan_.delay - 1) return;

    // Actors: maximise Q(s, actor(s)). Target network updates are fused into each Adam step.
    policy_gradient(steering_);
    if (plan_.team.chooses) back_through_heads();
    clone_demonstrations();
    if (plan_.settings.saturation_penalty > 0) penalise_saturation();
    leave_out_the_absent();
    critics_.mask_untrained_rows(action_grads(), plan_.team.action_size);
    online_.backward(rows_);
    if (plan_.delay > 1) device_.run(kernels::Tick{actor_steps_.data()});
    actors_.apply_gradients();
  }

  /// Writes the gradient of -mean Q(s, actor(s)) into `action_grads`.
  void policy_gradient(std::vector<Pass>& critics) {
    online_.forward(rows_);
    choose(online_, rows_, batch_.masks, /*noisy=*/true);
    for (Pass& critic : critics) critic.forward(rows_);
    for (Pass& critic : critics) critic.backward(rows_);
  }

  /// y = R + discount * Qtarget(s', target_actor(s'))
  void td_loss(int rows, kernels::LossStatistics* statistics) {
    read_batch(rows);
    targets_.forward(rows);
    choose(targets_, rows, batch_.next_masks, /*noisy=*/false);
    if (plan_.algorithm == ActorCritic::Algorithm::td3) {
      const Td3Settings& td3 = plan_.settings.td3;
      device_.run(kernels::SmoothActions{critics_.next_actions(), rows, plan_.team.action_size,
                                         static_cast<float>(td3.target_noise),
                                         static_cast<float>(td3.target_noise_limit), draw_});
    }
    critics_.td_errors(rows, {}, statistics);
  }

  /// Turns logits into one-hot actions.
  void choose(const Pass& actors, int rows, const kernels::Buffer<std::uint8_t>& masks,
              bool noisy) {
    for (int agent = 0; agent < plan_.team.agents(); ++agent) {
      const Share& share = plan_.team.shares[agent];
      if (!share.chooses) continue;
      const kernels::AgentLogits logits = {
          rows,         share.action_size,    actors.output(agent).matrix(),
          masks.data(), plan_.team.mask_size, share.mask_start};
      device_.run(noisy ? kernels::GumbelSample{logits, draw_, saved_choices(share)}
                        : kernels::GumbelSample{logits, {}, nullptr});
    }
  }

  /// Backpropagates through each agent's Gumbel softmax or tanh. If all the agents end in tanh, the
  /// critics' passes do this instead.
  void back_through_heads() {
    for (int agent = 0; agent < plan_.team.agents(); ++agent) {
      const Share& share = plan_.team.shares[agent];
      const kernels::Matrix grad = action_grads().from(share.action_start);
      if (share.chooses) {
        device_.run(kernels::GumbelBackward{rows_, share.action_size, saved_choices(share),
                                            logit_penalty, grad});
      } else {
        device_.run(kernels::ActivationBackward{Activation::tanh, rows_, share.action_size,
                                                online_.output(agent).matrix(), grad, grad});
      }
    }
  }

  /// Zeroes absent agents' gradients, in one operation if all the actions have the same size.
  void leave_out_the_absent() {
    const Team& team = plan_.team;
    const float* presence = batch_.presence.data();
    const int size = team.shares[0].action_size;
    if (presence == nullptr) return;
    if (std::ranges::count(team.shares, size, &Share::action_size) == team.agents()) {
      return device_.run(
          kernels::WeighRows{rows_ * team.agents(), size, {action_grads_.data(), size}, presence});
    }
    for (const Share& share : team.shares) {
      device_.run(kernels::WeighRows{rows_, share.action_size,
                                     action_grads().from(share.action_start), presence++,
                                     team.agents()});
    }
  }

  void clone_demonstrations() {
    for (int agent = 0; agent < plan_.team.agents(); ++agent) {
      const Share& share = plan_.team.shares[agent];
      const int critic = agent % plan_.critic_shape.teams * plan_.critic_shape.twins;
      critics_.clone(share, critic, 1, online_.output(agent).matrix(),
                     action_grads().from(share.action_start));
    }
  }

  void penalise_saturation() {
    for (int agent = 0; agent < plan_.team.agents(); ++agent) {
      const Share& share = plan_.team.shares[agent];
      if (share.chooses) continue;
      device_.run(kernels::SaturationPenalty{
          online_.output(agent).matrix(), action_grads().from(share.action_start), rows_,
          share.action_size, static_cast<float>(plan_.settings.saturation_penalty)});
    }
  }

  void td_errors(int rows) override { td_loss(rows, nullptr); }

  void examine(std::vector<Warning>& found) override {
    read_batch(rows_);
    std::vector<Pass> critics = critics_that_steer(Activation::identity);
    policy_gradient(critics);
    const std::vector<float> gradients = action_grads_.to_vector();
    Saturation saturation;
    for (int agent = 0; agent < plan_.team.agents(); ++agent) {
      const Share& share = plan_.team.shares[agent];
      std::vector<float> actions(share.action_size);
      for (int row = 0; row < rows_ && !share.chooses; ++row) {
        device_.download(actions.data(), online_.output(agent).matrix().row(row),
                         actions.size() * sizeof(float));
        saturation.add(actions, &gradients[row * plan_.team.action_size + share.action_start]);
      }
    }
    if (const std::optional<Warning> warning = saturation.warning()) found.push_back(*warning);
  }

  [[nodiscard]] float* saved_choices(const Share& share) const {
    return saved_choices_.data() + std::ptrdiff_t{2} * rows_ * share.action_start;
  }

  [[nodiscard]] kernels::Matrix action_grads() const {
    return {action_grads_.data(), plan_.team.action_size};
  }

  /// The critic passes that give the actors their gradients. A shared critic serves every actor. An
  /// agent's own critic serves only that agent, and sees the others' replayed actions. Of twin
  /// critics, the first is used. The gradients are backpropagated through the activation `last`.
  [[nodiscard]] std::vector<Pass> critics_that_steer(Activation last) {
    const auto [teams, twins, outputs] = plan_.critic_shape;
    std::vector<Pass> critics;
    for (int team = 0; team < teams; ++team) {
      const Share& share = plan_.team.shares[team];
      critics.push_back(critics_.on_policy(
          team * twins, {.grad = action_grads().from(share.action_start),
                         .grad_begin = share.action_start,
                         .grad_count = teams == 1 ? plan_.team.action_size : share.action_size,
                         .activation = last}));
    }
    return critics;
  }

  /// Each actor writes into the input of the critic that gives it its gradient.
  [[nodiscard]] std::vector<OutputView> actors_outputs() const {
    std::vector<OutputView> outputs(plan_.team.agents());
    for (int agent = 0; agent < plan_.team.agents(); ++agent) {
      const int start = plan_.team.shares[agent].action_start;
      outputs[agent] = {critics_.policy_actions(agent % plan_.critic_shape.teams).from(start),
                        action_grads().from(start)};
    }
    return outputs;
  }

  kernels::Buffer<float> action_grads_{device_,
                                       static_cast<std::size_t>(rows_) * plan_.team.action_size};
  kernels::Buffer<float> saved_choices_{device_, plan_.team.chooses ? 2 * action_grads_.size() : 0};
  Pass online_{device_,
               plan_.actors,
               rows_,
               {critics_.observations(), actors_outputs(), batch_.unrolling},
               actors_.online(),
               actors_.gradients()};
  Pass targets_{device_,
                plan_.actors,
                rows_,
                {critics_.next_observations(), outputs_of(plan_.team, critics_.next_actions()),
                 batch_.next_unrolling},
                actors_.target()};
  std::vector<Pass> steering_ =
      critics_that_steer(plan_.team.chooses ? Activation::identity : Activation::tanh);
};

}  // namespace

std::unique_ptr<SingleLearner> make_maddpg(const AgentConfig& config) {
  return off_policy<MaddpgAlgorithm>(ActorCriticPlan(config), config);
}

}  // namespace qflint
