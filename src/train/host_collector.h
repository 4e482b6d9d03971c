#pragma once

#include <vector>

#include "agents/learner.h"
#include "train/collector.h"

namespace qflint {

/// The collector for any VectorEnv. It copies observations to the agent's device, and actions back.
class HostCollector final : public Collector {
 public:
  HostCollector(VectorEnv& envs, std::int64_t seed);

  void step(Learner& learner, const Lap& lap) override;
  [[nodiscard]] bool runs_ahead() const override { return false; }
  std::optional<Score> take_score() override;
  [[nodiscard]] CollectorState save_state() override;

  /// The part of a step before the agent stores it. The transitions are valid until the next call.
  std::span<const Transition> collect(Learner& learner, const Lap& lap = {});

 private:
  void restore_sums(const CollectorState& state) override;
  void restore_environments(const CollectorState& state) override;
  void start(std::int64_t steps) override;
  void read_step(Learner& learner, int i);

  VectorEnv& envs_;
  std::int64_t seed_;
  ObservationSpace space_;
  int team_size_;
  /// Whether this is a hosted task with one discrete action. A team then learns from one reward.
  bool has_one_choice_;
  VectorStep step_;
  ObservationBatch acted_on_;
  std::vector<Observation> observations_;
  std::vector<Action> actions_;
  std::vector<Transition> transitions_;
  std::vector<EpisodeTotals> episodes_;
  Tally tally_;
  bool between_steps_ = true;  ///< It is false after an environment has thrown.
};

}  // namespace qflint
