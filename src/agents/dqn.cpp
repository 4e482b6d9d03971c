// Deep Q-learning (Mnih et al., 2015), double DQN (van Hasselt et al., 2016), and the rest of
// Rainbow (Hessel et al., 2018).
#include <optional>

#include "agents/epsilon_greedy.h"
#include "agents/q_loss.h"
#include "agents/registry.h"
#include "nn/noisy_weights.h"
#include "nn/weights.h"

namespace qflint {
namespace {

class DqnAlgorithm final : public OffPolicyAlgorithm {
 public:
  DqnAlgorithm(DqnPlan plan, AgentCore& core, DeviceBatch& batch)
      : plan_(std::move(plan)), core_(core), batch_(batch) {
    if (settings_.double_q && !joined_) next_q_ = online_on(batch.next_observations);
    if (settings_.munchausen.scale > 0) target_q_now_ = target_on(batch.observations);
    if (settings_.policy_average > 0) {
      parameters_.keep_average(static_cast<float>(settings_.policy_average));
    }
  }

  /// One update, from a batch of (s, a, R, discount, s').
  void update(int /*phase*/) override {
    td_loss(batch_.rows, core_.statistics.data());
    if (clones_) clone_demonstrations();
    q_.backward(batch_.rows, only_column());
    online_noise_.backward(parameters_.gradients());
    parameters_.apply_gradients();
  }

  void td_errors(int rows) override { td_loss(rows, nullptr); }

  Actor& actor() override { return actor_; }
  std::vector<Learnt> learnt() override { return {{&parameters_, "optimizer"}}; }
  [[nodiscard]] double exploration(kernels::ExplorationRates rates) const override {
    return rates.epsilon;
  }

  /// A policy's weights are a prefix of the agent's. Noisy layers' standard deviations follow them.
  Policy policy() override {
    std::vector<float> block = parameters_.average();
    block.resize(plan_.policy_network.size());
    return policy_of(std::make_shared<PolicyModel>(plan_.policy, plan_.policy_network, block));
  }

  void set_weights(const Policy& policy) override {
    std::vector<float> block = parameters_.download();
    std::ranges::copy(model_of(policy)->block_for(plan_.policy, plan_.policy_network),
                      block.begin());
    parameters_.assign(block);
  }

  void visit(const Archive& archive) override {
    parameters_.visit(archive.in("network"), &plan_.network);
  }

  void examine(std::vector<Warning>& found) override { loss_.examine(found); }

  [[nodiscard]] const char* cure_for_rivals() const override {
    return "One Dqn chooses for a whole team, so give each side an agent of its own";
  }

 private:
  /// The next action is chosen by the target network, or in double DQN by the online one.
  void td_loss(int rows, kernels::LossStatistics* statistics) {
    target_noise_.sample();
    target_q_.forward(rows);
    if (target_q_now_) target_q_now_->forward(rows);
    online_noise_.sample();
    if (next_q_) next_q_->forward(rows);
    if (joined_) {
      q_.forward(batch_.rows + rows);
    } else {
      q_.forward(rows, only_column());
    }
    loss_.run(rows,
              {.head = q_.output().floats(),
               .grad = q_.output().grad.data,
               .next_head = target_q_.output().floats(),
               .next_q_chooser = chooser(),
               .target_q = target_q_now_ ? values(*target_q_now_).floats() : nullptr},
              statistics);
  }

  void clone_demonstrations() {
    core_.device.run(kernels::DiscreteCloningLoss{
        batch_.rows, batch_.replayed, plan_.policy.action.count,
        static_cast<float>(settings_.demonstrations.cloning), values(q_).floats(),
        batch_.masks.data(), batch_.choices(), !distributional_, values(q_).grad.data});
  }

  [[nodiscard]] const float* chooser() const {
    if (joined_) return q_.output().matrix().row(batch_.rows);
    return values(next_q_ ? *next_q_ : target_q_).floats();
  }

  /// The plain TD loss needs the Q-value of only the action taken.
  [[nodiscard]] const std::int32_t* only_column() const {
    return distributional_ || clones_ ? nullptr : batch_.choices();
  }

  /// A pass outputs the return distributions, if there are any, and then the Q-values.
  [[nodiscard]] const layers::Operand& values(const Pass& pass) const {
    return pass.output(distributional_ ? 1 : 0);
  }

  Pass pass_on(const kernels::Buffer<std::byte>& observations, const float* parameters,
               float* gradients = nullptr) {
    const ValueId q = plan_.network.outputs()[0];
    std::vector<ValueId> outputs = {distributional_ ? plan_.network[q].inputs[0] : q};
    if (distributional_ && (gradients == nullptr || clones_)) outputs.push_back(q);
    const auto rows = static_cast<int>(observations.size() / core_.frames.batch_bytes(1));
    const bool next = &observations == &batch_.next_observations;
    const Pass::Ends ends = {core_.frames.views(observations.data(), rows),
                             {},
                             next ? batch_.next_unrolling : batch_.unrolling};
    return {core_.device, plan_.network.part(outputs), rows, ends, parameters, gradients};
  }
  Pass online_on(const kernels::Buffer<std::byte>& observations, float* gradients = nullptr) {
    return online_noise_.serve(pass_on(observations, parameters_.online(), gradients));
  }
  Pass target_on(const kernels::Buffer<std::byte>& observations) {
    return target_noise_.serve(pass_on(observations, parameters_.target()));
  }

  DqnPlan plan_;
  AgentCore& core_;
  DeviceBatch& batch_;
  const DqnSettings& settings_ = plan_.settings;
  bool distributional_ = settings_.network.distribution != Distribution::none;
  bool clones_ = settings_.demonstrations.cloning > 0;
  /// On a GPU, the online network takes s and s' in one batch.
  bool joined_ = settings_.double_q && !distributional_ && plan_.network.state_size() == 0 &&
                 batch_.both_observations.size() > 0;

  kernels::Draw draw_ = {static_cast<std::uint64_t>(settings_.seed), core_.counters.updates.data()};
  Parameters parameters_{core_.device, initial_weights(plan_.network, settings_.seed),
                         settings_.optimizer, settings_.target, draw_.counter};
  NoisyWeights online_noise_{core_.device, plan_.network, parameters_.online(), draw_,
                             kernels::Stream::online_noise};
  NoisyWeights target_noise_{core_.device, plan_.network, parameters_.target(), draw_,
                             kernels::Stream::target_noise};
  Pass q_ =
      online_on(joined_ ? batch_.both_observations : batch_.observations, parameters_.gradients());
  Pass target_q_ = target_on(batch_.next_observations);
  std::optional<Pass> next_q_;
  std::optional<Pass> target_q_now_;
  QLoss loss_{core_.device, plan_, batch_};
  EpsilonGreedyActor actor_{core_, settings_.epsilon, settings_.hold_random, plan_.network,
                            parameters_.online()};
};

}  // namespace

std::unique_ptr<SingleLearner> make_dqn(const AgentConfig& config) {
  return off_policy<DqnAlgorithm>(DqnPlan(config.observations, config.actions,
                                          std::get<DqnSettings>(config.settings), config.members),
                                  config);
}

}  // namespace qflint
