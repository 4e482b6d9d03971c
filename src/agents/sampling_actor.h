#pragma once

#include "agents/actor.h"
#include "nn/normaliser.h"
#include "nn/pass.h"

namespace qflint {

/// Draws each action from a stochastic policy.
class SamplingActor final : public Actor {
 public:
  /// The network's first output must be the policy head that `head` describes.
  SamplingActor(AgentCore& core, const Network& network, const float* parameters,
                const kernels::PolicyHead& head, Normaliser& normaliser);

  void forward(const kernels::ExplorationRates* rates, const Unrolling& step) override;
  void choose(const std::uint8_t* flags, const kernels::ExplorationRates* rates) override;
  [[nodiscard]] bool has_lasting_noise() const override { return false; }
  void observe(const std::uint8_t* flags) override {
    normaliser_.observe(batch_.vectors(), flags, batch_.rows());
  }
  [[nodiscard]] bool observes() const override { return normaliser_.size() > 0; }
  [[nodiscard]] bool is_on_policy() const override { return true; }
  [[nodiscard]] kernels::ClippedSamples latest_samples() const override;
  void visit(const Archive& archive) override;

 private:
  Normaliser& normaliser_;
  kernels::PolicyHead head_;
  kernels::Buffer<float> normalised_;
  kernels::Buffer<float> samples_;
  Pass pass_;
};

}  // namespace qflint
