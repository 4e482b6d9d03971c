#pragma once

#include <memory>
#include <span>

#include "agents/critics.h"
#include "agents/exploring_actors.h"
#include "agents/plans.h"
#include "nn/normaliser.h"

namespace qflint {

/// The parts that every actor-critic algorithm has. deterministic.cpp and sac.cpp add the updates.
class ActorCriticLearner : public Learner {
 public:
  explicit ActorCriticLearner(const ActorCriticPlan& plan);

  void act(std::span<const Observation> observations, std::span<Action> actions,
           Exploration exploration) final;
  void set_weights(const Policy& policy) final;

  [[nodiscard]] Policy policy() final;
  [[nodiscard]] double exploration() const override;
  [[nodiscard]] const ActorCriticPlan& plan() const { return plan_; }
  [[nodiscard]] Blueprint blueprint() const final;

 protected:
  [[nodiscard]] const char* cure_for_rivals() const final;
  void examine_networks(std::vector<Warning>& found) override;
  void visit_algorithm(const Archive& archive) override;
  void end_episode(int environment) final { exploring_.end_episode(environment); }
  void observe(int environment, const Transition& transition) final;
  void follow_schedules() final;
  void blend_targets(float tau) final;

  /// Fills the critics' inputs from the first rows of the batch.
  void read_batch(int rows);

  [[nodiscard]] kernels::Draw draw() {
    return {static_cast<std::uint64_t>(plan_.settings.seed), experience().draws()};
  }

  ActorCriticPlan plan_;
  int rows_;
  kernels::Buffer<std::uint64_t>
      actor_steps_;  ///< Counted apart from the updates if they lag behind.
  Parameters actors_;
  Critics critics_;
  Normaliser normaliser_;

 private:
  kernels::Buffer<float> statistics_;
  ExploringActors exploring_;
  std::vector<std::byte> observed_;  ///< A batch of one, for the normaliser.
};

/// MADDPG, and DDPG and TD3 as its cases with one agent.
std::unique_ptr<ActorCriticLearner> make_deterministic_learner(const ActorCriticPlan& plan);
std::unique_ptr<ActorCriticLearner> make_sac_learner(const ActorCriticPlan& plan);

}  // namespace qflint
