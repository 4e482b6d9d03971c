#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/observation_copy.h"
#include "qflint/train.hpp"
#include "train/hosted_env.h"
#include "train/tally.h"

namespace qflint {

/// The seed of one of a run's environments. No two are related, within a run or across seeds.
/// `start` is the step at which a resumed run had to seed it again.
std::uint64_t environment_seed(std::int64_t run_seed, int index, std::int64_t start = 0);

/// A Rollout between two steps.
struct RolloutState {
  struct Lane {
    std::string env;  ///< Its own state.
    bool ended = false;
    std::string observation;
    std::vector<std::uint8_t> mask;
    std::vector<double> returns;
    std::int64_t length = 0;
    std::int64_t invalid = -1;  ///< If the task does not say.
  };

  /// There must be a lane for each environment already.
  void visit(const Archive& archive);

  std::vector<Lane> lanes;
  bool restorable = true;  ///< Whether every environment gave its state.
  Tally tally = Tally();
};

/// Several environments that step side by side, each starting afresh when its episode ends.
class Rollout {
 public:
  Rollout(const EnvFactory& make_env, int environments, std::int64_t seed);

  /// Lets the agent act once in each. The transitions are valid until the next call.
  std::span<const Transition> step(Agent& agent);

  /// The episodes that have ended since the last call.
  std::optional<Score> take_score();

  /// The first, which the others are like.
  [[nodiscard]] const Env& env() const { return *lanes_.front().env; }
  [[nodiscard]] int team_size() const;

  [[nodiscard]] RolloutState save_state() const;

  /// If the environments cannot return to their states, they start new episodes, and this says why.
  std::optional<std::string> restore_state(const RolloutState& state, std::int64_t steps);

 private:
  struct Lane {
    std::unique_ptr<Env> env;
    Step latest;
    HostedEnv* hosted = dynamic_cast<HostedEnv*>(env.get());
    bool has_one_choice = !env->action_space().continuous();
    ObservationCopy copy = {};
    EpisodeTotals episode = {};
    ObservationCopy restored = {};  ///< What `latest` views, until the first step after a resume.
  };

  void restore_lane(Lane& lane, const RolloutState::Lane& saved);

  std::int64_t seed_;
  ObservationSpace space_;

  std::vector<Lane> lanes_;
  std::vector<Observation> observations_;
  std::vector<Action> actions_;
  std::vector<Transition> transitions_;
  Tally tally_;
};

}  // namespace qflint
