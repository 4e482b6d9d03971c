#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agents/learner.h"
#include "qflint/train.hpp"
#include "train/tally.h"

namespace qflint {

/// The seed of one of a run's environments. No two are related, within a run or across seeds.
/// `start` is the step at which a resumed run had to seed it again.
std::uint64_t environment_seed(std::int64_t run_seed, int index, std::int64_t start = 0);

std::vector<std::uint64_t> environment_seeds(std::int64_t run_seed, int count,
                                             std::int64_t start = 0);

/// A Collector between two steps. Either kind can go on from the other's.
struct CollectorState {
  struct Environment {
    std::string state;   ///< Its own.
    bool ended = false;  ///< Whether it has yet to start its next episode.
    std::string observation;
    std::vector<std::uint8_t> mask;
    std::vector<double> returns;
    std::int64_t length = 0;
    std::int64_t invalid = -1;  ///< If the task does not say.
  };

  /// There must be an entry for each environment already.
  void visit(const Archive& archive);

  /// `tally`, with what each environment has finished on a device.
  [[nodiscard]] Tally whole_tally(bool has_goal) const;

  std::vector<Environment> environments;
  bool restorable = true;  ///< Whether every environment gave its state.
  Tally tally = Tally();
  /// These are as in kernels::TallyEpisodes, or empty. They are saved apart from `tally`, so that
  /// when a checkpoint comes makes no difference to the sums.
  std::vector<kernels::EpisodeSums> finished = {};
  std::vector<double> finished_returns = {};
};

/// Has an agent act in its environments, and gives it the steps to store and learn from.
class Collector {
 public:
  virtual ~Collector() = default;

  /// One step of each environment, with the updates that are then due. One that is on a device
  /// serves only the learner that it was made for.
  virtual void step(Learner& learner, const Lap& lap) = 0;

  /// Whether `step` returns with no look at the device, so that the host must ask for news.
  [[nodiscard]] virtual bool runs_ahead() const = 0;

  /// Refuses a step that such a collector has taken, if it was not finite.
  virtual void check() {}

  /// The episodes that have ended since the last call.
  virtual std::optional<Score> take_score() = 0;

  [[nodiscard]] virtual CollectorState save_state() = 0;

  /// If the environments cannot return to their states, they start new episodes, and this says why.
  /// `steps` are the agent's.
  std::optional<std::string> restore_state(const CollectorState& state, std::int64_t steps);

 protected:
  virtual void restore_sums(const CollectorState& state) = 0;
  virtual void restore_environments(const CollectorState& state) = 0;
  /// Seeds them all, and forgets their episodes so far.
  virtual void start(std::int64_t steps) = 0;
};

/// On the agent's device if the task is written for it, and otherwise on the host. The agent and
/// the environments must outlast it.
std::unique_ptr<Collector> make_collector(Agent& agent, VectorEnv& envs, std::int64_t seed);

/// The results of that many calls.
std::unique_ptr<VectorEnv> make_envs(const EnvFactory& make_env, int count);

/// How many rewards a step has.
int team_size(const VectorEnv& envs);

}  // namespace qflint
