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

/// The seed of one of a run's environments. These are independent, within a run and across runs.
/// `start` is the step at which a resumed run had to reseed the environment.
std::uint64_t environment_seed(std::int64_t run_seed, int index, std::int64_t start = 0);

std::vector<std::uint64_t> environment_seeds(std::int64_t run_seed, int count,
                                             std::int64_t start = 0);

/// A Collector's state between two steps. Host and device collectors can load each other's.
struct CollectorState {
  struct Environment {
    std::string state;   ///< The environment's own serialised state.
    bool ended = false;  ///< Whether it has yet to start its next episode.
    std::string observation;
    std::vector<std::uint8_t> mask;
    std::vector<double> returns;
    std::int64_t length = 0;
    std::int64_t invalid = -1;  ///< The episode's invalid commands, or -1 if they are not reported.
  };

  /// `environments` must already have an entry for each environment.
  void visit(const Archive& archive);

  /// `tally`, plus the episodes that each environment has finished on a device.
  [[nodiscard]] Tally whole_tally(bool has_goal) const;

  std::vector<Environment> environments;
  bool restorable = true;  ///< Whether every environment could save its state.
  Tally tally = Tally();
  /// These two are as in kernels::TallyEpisodes, or empty. They are saved apart from `tally`, so
  /// that the timing of a checkpoint does not change the sums.
  std::vector<kernels::EpisodeSums> finished = {};
  std::vector<double> finished_returns = {};
};

/// Runs an agent in its environments, and gives it the steps to store and learn from.
class Collector {
 public:
  virtual ~Collector() = default;

  /// Steps each environment once, and runs the updates that become due. A device collector works
  /// only with the learner that it was made for.
  virtual void step(Learner& learner, const Lap& lap) = 0;

  /// Whether `step` returns without synchronising, so that the host must fetch results explicitly.
  [[nodiscard]] virtual bool runs_ahead() const = 0;

  /// For a collector that runs ahead, refuses any observation or reward that was not finite.
  virtual void check() {}

  /// The score of the episodes that have ended since the last call.
  virtual std::optional<Score> take_score() = 0;

  [[nodiscard]] virtual CollectorState save_state() = 0;

  /// If the environments cannot be restored, they start new episodes, and this returns the reason.
  /// `steps` is the agent's step count.
  std::optional<std::string> restore_state(const CollectorState& state, std::int64_t steps);

 protected:
  virtual void restore_sums(const CollectorState& state) = 0;
  virtual void restore_environments(const CollectorState& state) = 0;
  /// Reseeds and resets every environment, and discards the episodes in progress.
  virtual void start(std::int64_t steps) = 0;
};

/// Makes a device collector if the task can run on the agent's device, and otherwise a host
/// collector. The agent and the environments must outlive it.
std::unique_ptr<Collector> make_collector(Agent& agent, VectorEnv& envs, std::int64_t seed);

/// Calls `make_env` `count` times, and joins the results into one vectorised environment.
std::unique_ptr<VectorEnv> make_envs(const EnvFactory& make_env, int count);

/// The number of agents, and so of rewards in a step.
int team_size(const VectorEnv& envs);

}  // namespace qflint
