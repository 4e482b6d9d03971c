#pragma once

#include "agents/actor.h"
#include "nn/noisy_weights.h"

namespace qflint {

/// Takes a random legal action with probability epsilon, and otherwise the greedy one. A noisy
/// network's weights are resampled at each step, and all the environments share that sample.
class EpsilonGreedyActor final : public Actor {
 public:
  EpsilonGreedyActor(AgentCore& core, const Schedule& epsilon, int longest_hold,
                     const Network& network, const float* parameters);

  void forward(const kernels::ExplorationRates* rates, const Unrolling& step) override {
    noise_.sample(rates);
    q_.unroll(step);
    q_.forward(batch_.rows());
  }
  void choose(const std::uint8_t* flags, const kernels::ExplorationRates* rates) override;
  [[nodiscard]] bool has_lasting_noise() const override { return longest_hold_ > 1; }
  void visit(const Archive& archive) override;

 private:
  int longest_hold_;
  kernels::Buffer<kernels::Hold> holds_;
  NoisyWeights noise_;
  Pass q_;
};

}  // namespace qflint
