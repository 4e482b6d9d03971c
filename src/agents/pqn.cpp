// The parallelised Q-network (Gallici et al., 2024). LayerNorm and lambda-returns take the place of
// DQN's replay buffer and target network.
#include <cmath>

#include "agents/epsilon_greedy.h"
#include "agents/plans.h"
#include "agents/registry.h"
#include "nn/weights.h"

namespace qflint {
namespace {

class PqnAlgorithm final : public OnPolicyAlgorithm {
 public:
  PqnAlgorithm(PqnPlan plan, AgentCore& core, RolloutBuffer& rollout)
      : plan_(std::move(plan)), core_(core), rollout_(rollout) {}

  /// Computes max Q(s', a). The buffer turns it into targets G, which are fixed for all the epochs.
  void estimate(int rows, const Estimates& estimates) override {
    if (plan_.network.state_size() > 0) q_.forward(rows);  // For the hidden state after s.
    next_q_.forward(rows);
    core_.device.run(kernels::BestValues{rows, plan_.policy.action.count, next_q_.output().floats(),
                                         batch_.next_masks.data(), estimates.next_values});
  }

  /// Minimises (Q(s, a) - G)^2, which is DQN's loss with nothing left to bootstrap.
  void update(int rows, bool /*starts_epoch*/) override {
    q_.forward(rows, batch_.choices());
    core_.device.run(kernels::TdLoss{.rows = rows,
                                     .action_count = plan_.policy.action.count,
                                     .q = q_.output().floats(),
                                     .next_q = next_q_.output().floats(),
                                     .next_q_chooser = next_q_.output().floats(),
                                     .next_masks = nullptr,
                                     .actions = batch_.choices(),
                                     .returns = rollout_.batch_estimates(rows).targets,
                                     .discounts = zeros_.data(),
                                     .weights = batch_.weights.data(),
                                     .loss = Loss::squared,
                                     .target_min = -INFINITY,
                                     .target_max = INFINITY,
                                     .td_errors = batch_.td_errors.data(),
                                     .grad = q_.output().grad.data,
                                     .statistics = core_.statistics.data()});
    q_.backward(rows, batch_.choices());
    parameters_.apply_gradients();
  }

  Actor& actor() override { return actor_; }
  std::vector<Learnt> learnt() override { return {{&parameters_, "optimizer"}}; }
  [[nodiscard]] double exploration(kernels::ExplorationRates rates) const override {
    return rates.epsilon;
  }

  Policy policy() override {
    return policy_of(
        std::make_shared<PolicyModel>(plan_.policy, plan_.network, parameters_.download()));
  }

  void set_weights(const Policy& policy) override {
    parameters_.assign(model_of(policy)->block_for(plan_.policy, plan_.network));
  }

  void visit(const Archive& archive) override {
    parameters_.visit(archive.in("network"), &plan_.network);
  }

  [[nodiscard]] const char* cure_for_rivals() const override {
    return "One Pqn chooses for a whole team, so give each side an agent of its own";
  }

 private:
  Pass pass_on(const kernels::Buffer<std::byte>& observations, const Unrolling& unrolling,
               float* gradients = nullptr) {
    const Pass::Ends ends = {core_.frames.views(observations.data(), batch_.rows), {}, unrolling};
    return {core_.device, plan_.network, batch_.rows, ends, parameters_.online(), gradients};
  }

  PqnPlan plan_;
  AgentCore& core_;
  RolloutBuffer& rollout_;
  DeviceBatch& batch_ = rollout_.batch();
  const PqnSettings& settings_ = plan_.settings;
  Parameters parameters_{core_.device, initial_weights(plan_.network, settings_.seed),
                         settings_.optimizer, std::nullopt, core_.counters.updates.data()};
  kernels::Buffer<float> zeros_{core_.device, batch_.slots.size()};
  Pass q_ = pass_on(batch_.observations, batch_.unrolling, parameters_.gradients());
  Pass next_q_ = pass_on(batch_.next_observations, batch_.next_unrolling);
  EpsilonGreedyActor actor_{core_, settings_.epsilon, 1, plan_.network, parameters_.online()};
};

}  // namespace

std::unique_ptr<SingleLearner> make_pqn(const AgentConfig& config) {
  return on_policy<PqnAlgorithm>(PqnPlan(config), config);
}

}  // namespace qflint
