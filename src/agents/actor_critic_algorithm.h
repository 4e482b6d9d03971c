#pragma once

#include "agents/algorithm.h"
#include "agents/critics.h"
#include "agents/noisy_actor.h"
#include "agents/plans.h"
#include "nn/normaliser.h"

namespace qflint {

/// The parts that every actor-critic has. maddpg.cpp and sac.cpp add the updates.
class ActorCriticAlgorithm : public OffPolicyAlgorithm {
 public:
  ActorCriticAlgorithm(ActorCriticPlan plan, AgentCore& core, DeviceBatch& batch);

  [[nodiscard]] int period() const final { return plan_.delay; }
  [[nodiscard]] Actor& actor() final { return actor_; }
  [[nodiscard]] std::vector<Learnt> learnt() final {
    return {{&actors_, "actor.optimizer"}, {&critics_.parameters(), "critic.optimizer"}};
  }
  [[nodiscard]] Policy policy() final;
  void set_weights(const Policy& policy) final;
  [[nodiscard]] double exploration(kernels::ExplorationRates rates) const override {
    return rates.noise_scale;
  }
  void visit(const Archive& archive) override;
  [[nodiscard]] const char* cure_for_rivals() const final;
  void observe(int rows) final {
    normaliser_.observe(reinterpret_cast<const float*>(batch_.observations.data()), nullptr, rows);
  }

 protected:
  [[nodiscard]] const std::uint64_t* actors_counter() const {
    return plan_.delay > 1 ? actor_steps_.data() : draw_.counter;
  }

  /// Fills the critics' inputs from the first rows of the batch.
  void read_batch(int rows) { critics_.read_batch(rows, normaliser_.view()); }

  ActorCriticPlan plan_;
  kernels::Device& device_;
  kernels::LossStatistics* statistics_;
  kernels::Draw draw_;  ///< Its counter is the update count.
  int rows_;
  /// The actors' own update count, used when their updates are delayed.
  kernels::Buffer<std::uint64_t> actor_steps_;
  Parameters actors_;
  Critics critics_;
  DeviceBatch& batch_;

 private:
  Normaliser normaliser_;
  NoisyActor actor_;
};

}  // namespace qflint
