// Deep Q-learning (Mnih et al., 2015), and double DQN (van Hasselt et al., 2016).
#include <optional>

#include "agents/epsilon_greedy.h"
#include "agents/plans.h"
#include "agents/registry.h"
#include "nn/weights.h"

namespace qflint {
namespace {

class DqnAlgorithm final : public OffPolicyAlgorithm {
 public:
  DqnAlgorithm(DqnPlan plan, AgentCore& core, DeviceBatch& batch)
      : plan_(std::move(plan)), core_(core), batch_(batch) {
    if (settings_.double_q && !joined_)
      next_q_.emplace(pass_on(batch.next_observations, parameters_.online()));
  }

  /// One update, from a batch of (s, a, R, discount, s').
  void update(int /*phase*/) override {
    td_loss(batch_.rows, core_.statistics.data());
    q_.backward(batch_.rows, batch_.choices());
    parameters_.apply_gradients();
  }

  void td_errors(int rows) override { td_loss(rows, nullptr); }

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
    return "One Dqn chooses for a whole team, so give each side an agent of its own";
  }

 private:
  /// td_error = Q(s, a) - (R + discount * Qtarget(s', a*)), with its loss and the loss's gradient.
  /// a* is the best action in s' by the target network, or in double DQN by the online one.
  void td_loss(int rows, kernels::LossStatistics* statistics) {
    target_q_.forward(rows);
    if (next_q_) next_q_->forward(rows);
    if (joined_) {
      q_.forward(batch_.rows + rows);
    } else {
      q_.forward(rows, batch_.choices());
    }
    core_.device.run(kernels::TdLoss{.rows = rows,
                                     .action_count = plan_.policy.action.count,
                                     .q = q_.output().floats(),
                                     .next_q = target_q_.output().floats(),
                                     .next_q_chooser = chooser(),
                                     .next_masks = batch_.next_masks.data(),
                                     .actions = batch_.choices(),
                                     .returns = batch_.returns.data(),
                                     .discounts = batch_.discounts.data(),
                                     .weights = batch_.weights.data(),
                                     .loss = settings_.loss,
                                     .target_min = static_cast<float>(settings_.target.min),
                                     .target_max = static_cast<float>(settings_.target.max),
                                     .td_errors = batch_.td_errors.data(),
                                     .grad = q_.output().grad.data,
                                     .statistics = statistics});
  }

  [[nodiscard]] const float* chooser() const {
    if (joined_) return q_.output().matrix().row(batch_.rows);
    return (next_q_ ? *next_q_ : target_q_).output().floats();
  }

  Pass pass_on(const kernels::Buffer<std::byte>& observations, const float* parameters,
               float* gradients = nullptr) {
    const auto rows = static_cast<int>(observations.size() / core_.frames.batch_bytes(1));
    const Pass::Ends ends = {core_.frames.views(observations.data(), rows)};
    return {core_.device, plan_.network, rows, ends, parameters, gradients};
  }

  DqnPlan plan_;
  AgentCore& core_;
  DeviceBatch& batch_;
  const DqnSettings& settings_ = plan_.settings;
  Parameters parameters_{core_.device, initial_weights(plan_.network, settings_.seed),
                         settings_.optimizer, settings_.target, core_.counters.updates.data()};
  /// On a GPU, the online network takes s and s' in one batch.
  bool joined_ = settings_.double_q && batch_.both_observations.size() > 0;
  Pass q_ = pass_on(joined_ ? batch_.both_observations : batch_.observations, parameters_.online(),
                    parameters_.gradients());
  Pass target_q_ = pass_on(batch_.next_observations, parameters_.target());
  std::optional<Pass> next_q_;
  EpsilonGreedyActor actor_{core_, settings_.epsilon, settings_.hold_random, plan_.network,
                            parameters_.online()};
};

}  // namespace

std::unique_ptr<Learner> make_dqn(const AgentConfig& config) {
  return off_policy<DqnAlgorithm>(
      DqnPlan(config.observations, config.actions, std::get<DqnSettings>(config.settings)));
}

}  // namespace qflint
