// Soft actor-critic, with a learnt temperature alpha.
#include <cmath>

#include "agents/actor_critic_learner.h"
#include "nn/weights.h"

namespace qflint {
namespace {

class SacLearner final : public ActorCriticLearner {
 public:
  explicit SacLearner(const ActorCriticPlan& plan) : ActorCriticLearner(plan) { record(); }

  /// The greedy action is tanh(mean), so the policy leaves the deviations out of the last layer.
  Policy policy() override {
    std::vector<Tensor> tensors = export_weights(plan_.actors, actors_.download());
    for (Tensor& tensor : std::span(tensors).last(2)) {
      tensor.shape[0] /= 2;
      tensor.values.resize(tensor.values.size() / 2);
    }
    return policy_of(std::make_shared<PolicyModel>(
        plan_.policy, import_weights(lay_out(plan_.policy), tensors), normaliser_.statistics()));
  }

  [[nodiscard]] double exploration() const override {
    return std::exp(log_temperature_.download()[0]);
  }

 private:
  void update(int /*phase*/) override {
    // Critics: minimise (Q(s, a) - y)^2.
    temporal_difference(rows_, loss_statistics());
    critics_.fit();

    // Actor: minimise alpha log pi(a | s) - min Q(s, a), with a drawn from pi.
    on_observations_.forward(rows_);
    const kernels::SquashedSample actions =
        sample(rows_, critics_.policy_inputs(0), kernels::Stream::actions);
    device().run(actions);
    for (int twin = 0; twin < 2; ++twin) critics_.appraise(twin);
    for (int twin = 0; twin < 2; ++twin) {
      const kernels::Matrix gradient = {action_gradients_.data() + twin * spreads_.size(), size_};
      critics_.differentiate(twin, {gradient, 0, size_, Activation::identity});
    }
    device().run(
        kernels::SquashedBackward{.sample = actions,
                                  .q = critics_.policy_values(),
                                  .action_gradients = action_gradients_.data(),
                                  .log_temperature = log_temperature_.online(),
                                  .target_entropy = static_cast<float>(sac_.target_entropy * size_),
                                  .head_grad = head_grad_.data(),
                                  .temperature_gradient = log_temperature_.gradients()});
    on_observations_.backward(rows_);
    actors_.apply_gradients();

    // Temperature: rise if the entropy is below its target, and fall if above.
    if (sac_.temperature_learning_rate > 0) log_temperature_.apply_gradients();
  }

  /// y = R + discount * (min Qtarget(s', a') - alpha log pi(a' | s')), with a' drawn from pi.
  void temporal_difference(int rows, kernels::LossStatistics* statistics) {
    read_batch(rows);
    on_next_observations_.forward(rows);
    device().run(sample(rows, critics_.next_inputs(), kernels::Stream::next_actions));
    critics_.measure(rows, {log_probabilities_.data(), log_temperature_.online()}, statistics);
  }

  void evaluate(int rows) override { temporal_difference(rows, nullptr); }

  /// In the last layer a policy has just the means, which are the first half of each tensor.
  [[nodiscard]] std::vector<float> actors_from(std::vector<float> block) const override {
    std::vector<Tensor> tensors = export_weights(plan_.actors, actors_.download());
    const std::vector<Tensor> given = export_weights(lay_out(plan_.policy), block);
    for (std::size_t i = 0; i < given.size(); ++i) {
      std::ranges::copy(given[i].values, tensors[i].values.begin());
    }
    return import_weights(plan_.actors, tensors);
  }

  void visit_algorithm(const Archive& archive) override {
    ActorCriticLearner::visit_algorithm(archive);
    log_temperature_.visit(archive.in("log_temperature"), nullptr);
  }

  /// From the latest forward pass into the action columns of a critic's input.
  kernels::SquashedSample sample(int rows, kernels::Matrix inputs, kernels::Stream stream) {
    return {head_.data(),    rows,
            size_,           draw(),
            stream,          inputs.from(plan_.team.observation_size),
            spreads_.data(), log_probabilities_.data()};
  }

  const SacSettings& sac_ = plan_.settings.sac;
  int size_ = plan_.team.action_size;
  Parameters log_temperature_{device(),
                              std::vector{static_cast<float>(std::log(sac_.temperature))},
                              {.learning_rate = sac_.temperature_learning_rate},
                              {.every = 0},
                              experience().draws()};
  kernels::Buffer<float> log_probabilities_{device(), static_cast<std::size_t>(rows_)};
  kernels::Buffer<float> spreads_{device(), log_probabilities_.size() * size_};
  kernels::Buffer<float> head_{device(), 2 * spreads_.size()};
  kernels::Buffer<float> head_grad_{device(), head_.size()};
  kernels::Buffer<float> action_gradients_{device(), 2 * spreads_.size()};
  DensePass on_observations_{
      device(),
      plan_.actors[0].layers(),
      rows_,
      {critics_.policy_inputs(0), {head_.data(), 2 * size_}, {head_grad_.data(), 2 * size_}},
      actors_.online(),
      actors_.gradients()};
  DensePass on_next_observations_{device(),
                                  plan_.actors[0].layers(),
                                  rows_,
                                  {critics_.next_inputs(), {head_.data(), 2 * size_}},
                                  actors_.online()};
};

}  // namespace

std::unique_ptr<ActorCriticLearner> make_sac_learner(const ActorCriticPlan& plan) {
  return std::make_unique<SacLearner>(plan);
}

}  // namespace qflint
