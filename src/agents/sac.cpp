// Soft actor-critic, with a learnt temperature alpha. TQC is the same with quantile critics.
#include <cmath>

#include "agents/actor_critic_algorithm.h"
#include "agents/registry.h"

namespace qflint {
namespace {

class SacAlgorithm final : public ActorCriticAlgorithm {
 public:
  SacAlgorithm(ActorCriticPlan plan, AgentCore& core, DeviceBatch& batch)
      : ActorCriticAlgorithm(std::move(plan), core, batch) {
    for (int twin = 0; twin < plan_.critic_shape.twins; ++twin) {
      const kernels::Matrix gradient = {action_gradients_.data() + twin * spreads_.size(), size_};
      twins_.push_back(critics_.on_policy(twin, {.grad = gradient, .grad_count = size_}));
    }
    if (sac_.deviation > 0) set_deviations();
  }

  [[nodiscard]] double exploration(kernels::ExplorationRates /*rates*/) const override {
    return std::exp(log_temperature_.download()[0]);
  }

 private:
  void update(int phase) override {
    // Critics: minimise (Q(s, a) - y)^2.
    td_loss(rows_, statistics_);
    critics_.update();
    if (phase != plan_.delay - 1) return;

    // Actor: minimise alpha log pi(a | s) - min Q(s, a), with a drawn from pi. If the targets get
    // their pessimism from truncated quantiles or a random subset, use the critics' mean, not min.
    const bool takes_mean = plan_.critic_shape.outputs > 1 || plan_.settings.ensemble.subset > 0;
    on_observations_.forward(rows_);
    const kernels::SquashedSample actions =
        sample(rows_, critics_.policy_actions(0), kernels::Stream::actions);
    device_.run(actions);
    for (Pass& twin : twins_) twin.forward(rows_);
    for (Pass& twin : twins_) twin.backward(rows_);
    device_.run(
        kernels::SquashedBackward{.sample = actions,
                                  .q = takes_mean ? nullptr : critics_.policy_values(),
                                  .action_gradients = action_gradients_.data(),
                                  .log_temperature = log_temperature_.online(),
                                  .target_entropy = static_cast<float>(sac_.target_entropy * size_),
                                  .head_grad = head_grad_.data(),
                                  .temperature_gradient = log_temperature_.gradients(),
                                  .twins = plan_.critic_shape.twins,
                                  .weights = batch_.step_weights()});
    critics_.clone(plan_.team.shares[0], 0, plan_.critic_shape.twins, head_view_.values,
                   head_view_.grad);
    critics_.mask_untrained_rows(head_view_.grad, 2 * size_);
    on_observations_.backward(rows_);
    if (plan_.delay > 1) device_.run(kernels::Tick{actor_steps_.data()});
    actors_.apply_gradients();

    // Temperature: rise if the entropy is below its target, and fall if above.
    if (sac_.temperature_learning_rate > 0) log_temperature_.apply_gradients();
  }

  /// y = R + discount * (min Qtarget(s', a') - alpha log pi(a' | s')), with a' drawn from pi.
  void td_loss(int rows, kernels::LossStatistics* statistics) {
    read_batch(rows);
    on_next_observations_.forward(rows);
    device_.run(sample(rows, critics_.next_actions(), kernels::Stream::next_actions));
    critics_.td_errors(rows, {log_probabilities_.data(), log_temperature_.online()}, statistics);
  }

  void td_errors(int rows) override { td_loss(rows, nullptr); }

  void visit(const Archive& archive) override {
    ActorCriticAlgorithm::visit(archive);
    log_temperature_.visit(archive.in("log_temperature"), nullptr);
  }

  /// Samples from the actor's latest forward pass, into the action columns of a critic's input.
  kernels::SquashedSample sample(int rows, kernels::Matrix actions, kernels::Stream stream) {
    return {head_.data(), rows,    size_,           draw_,
            stream,       actions, spreads_.data(), log_probabilities_.data()};
  }

  /// Makes the second half of the last layer output log(sac.deviation) for every input.
  void set_deviations() {
    const std::vector<TensorSpec>& head = plan_.actors.nodes().back().tensors;
    std::vector<float> block = actors_.download();
    for (std::size_t start = size_; start < head[0].size(); start += std::size_t{2} * size_) {
      std::fill_n(&block[head[0].offset + start], size_, 0.0F);
    }
    std::fill_n(&block[head[1].offset + size_], size_,
                static_cast<float>(std::log(sac_.deviation)));
    actors_.assign(block);
  }

  const SacSettings& sac_ = plan_.settings.sac;
  int size_ = plan_.team.action_size;
  Parameters log_temperature_{device_,
                              std::vector{static_cast<float>(std::log(sac_.temperature))},
                              {.learning_rate = sac_.temperature_learning_rate,
                               .frozen_updates = actors_.optimizer().frozen_updates},
                              TargetSettings{.every = 0},
                              actors_counter()};
  kernels::Buffer<float> log_probabilities_{device_, static_cast<std::size_t>(rows_)};
  kernels::Buffer<float> spreads_{device_, log_probabilities_.size() * size_};
  kernels::Buffer<float> head_{device_, 2 * spreads_.size()};
  kernels::Buffer<float> head_grad_{device_, head_.size()};
  kernels::Buffer<float> action_gradients_{device_, plan_.critic_shape.twins* spreads_.size()};
  OutputView head_view_ = {{head_.data(), 2 * size_}, {head_grad_.data(), 2 * size_}};
  Pass on_observations_{device_,
                        plan_.actors,
                        rows_,
                        {critics_.observations(), {head_view_}, batch_.unrolling},
                        actors_.online(),
                        actors_.gradients()};
  Pass on_next_observations_{device_,
                             plan_.actors,
                             rows_,
                             {critics_.next_observations(), {head_view_}, batch_.next_unrolling},
                             actors_.online()};
  std::vector<Pass> twins_;
};

}  // namespace

std::unique_ptr<SingleLearner> make_sac(const AgentConfig& config) {
  return off_policy<SacAlgorithm>(ActorCriticPlan(config), config);
}

}  // namespace qflint
