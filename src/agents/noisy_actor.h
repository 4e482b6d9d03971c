#pragma once

#include <vector>

#include "agents/actor.h"
#include "agents/plans.h"
#include "nn/normaliser.h"
#include "nn/pass.h"

namespace qflint {

/// Selects continuous actions with added noise. SAC's actor is a squashed Gaussian, and explores by
/// sampling. In a team, an agent with discrete actions explores with Gumbel noise on its logits.
class NoisyActor final : public Actor {
 public:
  /// A shared encoder's parameters are among the critics'.
  NoisyActor(AgentCore& core, const ActorCriticPlan& plan, Normaliser& normaliser,
             const float* actors, const float* critics);

  void forward(const kernels::ExplorationRates* rates, const Unrolling& step) override;
  void choose(const std::uint8_t* flags, const kernels::ExplorationRates* rates) override;
  [[nodiscard]] bool has_lasting_noise() const override {
    return settings_.kind != NoiseSettings::Kind::gaussian;
  }
  void observe(const std::uint8_t* flags) override {
    normaliser_.observe(batch_.vectors(), flags, batch_.rows());
  }
  [[nodiscard]] bool observes() const override { return normaliser_.size() > 0; }
  void visit(const Archive& archive) override;

 private:
  Normaliser& normaliser_;
  NoiseSettings settings_;
  bool squashed_;
  const Team& team_;
  int size_;
  kernels::Buffer<double> noise_;
  kernels::Buffer<float> heads_;
  kernels::Buffer<float> normalised_;
  std::vector<Pass> passes_;  ///< Any shared encoder, and then the actors.
};

}  // namespace qflint
