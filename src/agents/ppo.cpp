// Proximal policy optimisation (Schulman et al., 2017).
#include <algorithm>
#include <cmath>

#include "agents/plans.h"
#include "agents/policy_statistics.h"
#include "agents/registry.h"
#include "agents/sampling_actor.h"
#include "nn/orthogonal.h"
#include "nn/state.h"
#include "nn/weights.h"

namespace qflint {
namespace {

class PpoAlgorithm final : public OnPolicyAlgorithm {
 public:
  PpoAlgorithm(PpoPlan plan, AgentCore& core, RolloutBuffer& rollout)
      : plan_(std::move(plan)), core_(core), rollout_(rollout) {}

  /// Computes log pi_old(a | s), V(s) and V(s'), from which the buffer gets advantages and targets.
  void estimate(int rows, const Estimates& old) override {
    forward(network_, batch_.observations, rows);
    device_.run(kernels::LogProbabilities{rows, head(), rollout_.taken(), old.log_probabilities});
    copy(network_.output(1), old.values, rows);
    forward(next_value_, batch_.next_observations, rows);
    copy(next_value_.output(), old.next_values, rows);
  }

  /// One gradient step on the clipped surrogate, the squared value error and the entropy bonus.
  void update(int rows, bool starts_epoch) override {
    const Estimates old = rollout_.batch_estimates(rows);
    if (ppo_.normalise_advantages) {
      joint_.update({rows, 1, old.advantages, rollout_.batch_flags(), moments_.data()});
    }
    forward(network_, batch_.observations, rows);
    device_.run(kernels::PpoLoss{.rows = rows,
                                 .head = head(),
                                 .taken = rollout_.taken(),
                                 .values = network_.output(1).floats(),
                                 .old_log_probabilities = old.log_probabilities,
                                 .old_values = old.values,
                                 .advantages = old.advantages,
                                 .targets = old.targets,
                                 .moments = moments_.data(),
                                 .clip = static_cast<float>(ppo_.clip),
                                 .value_clip = static_cast<float>(ppo_.value_clip),
                                 .value_weight = static_cast<float>(ppo_.value),
                                 .entropy_weight = static_cast<float>(ppo_.entropy),
                                 .head_grad = network_.output(0).grad.data,
                                 .value_grad = network_.output(1).grad.data,
                                 .log_probability_grad = log_probability_grad_.data(),
                                 .log_std_grad = parameters_.gradients() + plan_.log_std,
                                 .statistics = core_.statistics.data(),
                                 .epoch = epoch_.data(),
                                 .starts_epoch = starts_epoch,
                                 .weights = batch_.weights.data()});
    network_.backward(rows);
    parameters_.apply_gradients();
  }

  [[nodiscard]] bool has_moved_enough() const override {
    if (ppo_.max_kl == 0) return false;
    const kernels::PpoStatistics sums = epoch_.get();
    const double excess = sums.approximate_kl - ppo_.max_kl * sums.samples;
    return (device_.ranks() != nullptr ? device_.ranks()->mean("KL divergence", excess) : excess) >
           0;
  }

  [[nodiscard]] std::map<std::string, double> diagnostics() const override {
    const kernels::PpoStatistics sums = epoch_.get();
    const double per_sample = sums.samples > 0 ? 1.0 / sums.samples : NAN;
    return {{"approximate_kl", sums.approximate_kl * per_sample},
            {"clipped_share", sums.clipped * per_sample},
            {"entropy", sums.entropy * per_sample},
            {"explained_variance", rollout_.explained_variance()}};
  }

  [[nodiscard]] double exploration(kernels::ExplorationRates /*rates*/) const override {
    const kernels::PpoStatistics sums = epoch_.get();
    return sums.entropy / std::max(sums.samples, 1.0F);
  }

  Actor& actor() override { return actor_; }
  std::vector<Learnt> learnt() override { return {{&parameters_, "optimizer"}}; }

  Policy policy() override {
    const std::vector<float> learnt = parameters_.download();
    std::vector<float> block(plan_.policy_network.size());
    copy_by_name(plan_.network, learnt, plan_.policy_network, block);
    return policy_of(std::make_shared<PolicyModel>(
        plan_.policy, plan_.policy_network, block,
        statistics_for(plan_.policy, core_.frames, normaliser_),
        std::span(learnt).subspan(plan_.log_std, plan_.policy.action.low.size())));
  }

  void set_weights(const Policy& policy) override {
    const std::shared_ptr<const PolicyModel> model = model_of(policy);
    std::vector<float> block = parameters_.download();
    copy_by_name(plan_.policy_network, model->block_for(plan_.policy, plan_.policy_network),
                 plan_.network, block);
    std::ranges::copy(model->log_std, block.data() + plan_.log_std);
    parameters_.assign(block);
    take_statistics(plan_.policy, model->normalisation, core_.frames, normaliser_);
  }

  void visit(const Archive& archive) override {
    parameters_.visit(archive.in("network"), &plan_.network);
    if (normaliser_.size() > 0) normaliser_.visit(archive.in("normaliser"));
    visit_on_host(epoch_, [part = archive.in("epoch")](kernels::PpoStatistics& sums) {
      part.number("samples", sums.samples);
      part.number("entropy", sums.entropy);
      part.number("approximate_kl", sums.approximate_kl);
      part.number("clipped", sums.clipped);
    });
  }

  [[nodiscard]] const char* cure_for_rivals() const override {
    return "One Ppo chooses for a whole team, so give each side an agent of its own";
  }

 private:
  /// The initial policy is near uniform, or for continuous actions, centred between the bounds.
  [[nodiscard]] std::vector<float> first_weights() const {
    std::vector block = orthogonal_weights(plan_.network, plan_.settings.seed, {{0.01F, 1}});
    std::fill_n(block.data() + plan_.log_std, plan_.policy.action.low.size(),
                static_cast<float>(ppo_.log_std));
    return block;
  }

  [[nodiscard]] kernels::PolicyHead head() const {
    const layers::Operand& output = network_.output(0);
    const bool real = plan_.policy.action.continuous();
    return {output.shape.size(), output.floats(),
            real ? parameters_.online() + plan_.log_std : nullptr, plan_.factors};
  }

  void forward(Pass& pass, const kernels::Buffer<std::byte>& observations, int rows) {
    auto* vectors = reinterpret_cast<float*>(observations.data());
    normaliser_.apply(vectors, vectors, rows);
    pass.forward(rows);
  }

  void copy(const layers::Operand& column, float* to, int rows) {
    device_.run(kernels::Rearrange{{column.floats(), rows}, {to, rows}, 1, 1, rows});
  }

  Pass pass_on(const kernels::Buffer<std::byte>& observations, const Unrolling& unrolling,
               const Network& network, float* gradients = nullptr) {
    const Pass::Ends ends = {core_.frames.views(observations.data(), batch_.rows), {}, unrolling};
    return {device_, network, batch_.rows, ends, parameters_.online(), gradients};
  }

  PpoPlan plan_;
  AgentCore& core_;
  RolloutBuffer& rollout_;
  kernels::Device& device_ = core_.device;
  DeviceBatch& batch_ = rollout_.batch();
  const PpoLossSettings& ppo_ = plan_.settings.ppo;
  Parameters parameters_{device_, first_weights(), plan_.settings.optimizer, std::nullopt,
                         core_.counters.updates.data()};
  Normaliser normaliser_{device_, plan_.settings.normalise ? core_.frames.vector_size() : 0,
                         plan_.settings.normalise_limit};
  /// The moments of a minibatch's advantages.
  kernels::Buffer<kernels::Moments> moments_{device_, 1};
  JointMoments joint_{device_, 1};
  kernels::Buffer<float> log_probability_grad_{device_, batch_.slots.size()};
  kernels::Buffer<kernels::PpoStatistics> epoch_{device_, 1};
  Pass network_ =
      pass_on(batch_.observations, batch_.unrolling, plan_.network, parameters_.gradients());
  Pass next_value_ = pass_on(batch_.next_observations, batch_.next_unrolling,
                             plan_.network.part({&plan_.network.outputs()[1], 1}));
  SamplingActor actor_{core_, plan_.network, parameters_.online(), head(), normaliser_};
};

}  // namespace

std::unique_ptr<SingleLearner> make_ppo(const AgentConfig& config) {
  return on_policy<PpoAlgorithm>(PpoPlan(config), config);
}

}  // namespace qflint
