// What every off-policy agent does apart from its algorithm: storing transitions, deciding when
// updates are due, and launching them as recordings.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "agents/blueprint.h"
#include "agents/rivalry.h"
#include "io/archive.h"
#include "kernels/devices.h"
#include "qflint/agent.hpp"
#include "replay/experience.h"

namespace qflint {

/// The settings that all agents have.
struct LearnerSettings {
  ExperienceSettings experience;
  ComputeSettings compute;
  std::int64_t learning_starts;
  int learn_every;
  int updates;
  TargetSettings target;

  template <class AgentSettings>
  static LearnerSettings of(const AgentSettings& settings) {
    return {ExperienceSettings::of(settings),
            settings.compute,
            settings.learning_starts,
            settings.learn_every,
            settings.updates,
            settings.target};
  }
};

/// What an algorithm is about to ask of its device.
struct NetworkCost {
  double bytes;
  double multiply_adds;  ///< To take one example forward through each network.
};

void visit_counts(const Archive& archive, Counts& counts);

class Learner {
 public:
  Learner(const ObservationSpace& observations, const ActionSpace& actions,
          const LearnerSettings& settings, NetworkCost cost);
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;
  virtual ~Learner() = default;

  /// The learner behind an agent, which must be of this class.
  template <class Derived = Learner>
  static Derived& of(const Agent& agent) {
    return static_cast<Derived&>(*agent.learner_);
  }

  /// These four are Agent's. `act` is given arguments that `check_acting` has passed.
  virtual void act(std::span<const Observation> observations, std::span<Action> actions,
                   Exploration exploration) = 0;
  virtual void set_weights(const Policy& policy) = 0;
  [[nodiscard]] virtual Policy policy() = 0;
  [[nodiscard]] virtual double exploration() const = 0;

  void step(std::span<const Transition> transitions);
  void learn(std::int64_t updates);
  void update_target(double tau);

  [[nodiscard]] Statistics stats();
  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] int environments() const { return settings_.experience.environments; }
  [[nodiscard]] std::string describe_device() const;
  [[nodiscard]] kernels::Device& device() const { return *opened_.device; }
  [[nodiscard]] double replay_bytes(std::int64_t steps) const {
    return experience_.bytes_for(steps);
  }
  [[nodiscard]] virtual Blueprint blueprint() const = 0;

  /// Saves or loads all that decides what the agent does next, and gives whether that included the
  /// replay. After a load that failed part-way, the agent refuses all work.
  bool visit(const Archive& archive, bool with_replay = true);

  /// What has shown itself in the transitions so far. It is cheap, and leaves the device alone.
  [[nodiscard]] std::vector<Warning> noticed() const;

  /// Those, and what is amiss with the learning since `start`, taken as finished.
  [[nodiscard]] std::vector<Warning> examine(const Counts& start);

  /// For a team that has one choice, and so one reward: each agent's own.
  void watch_rewards(int environment, std::span<const float> rewards) {
    rivalry_.add(environment, rewards);
  }

  /// Refuses arguments that `act` cannot use.
  void check_acting(std::span<const Observation> observations, std::size_t actions,
                    Exploration exploration);

  /// Before exploring with a memory: an observation that starts a new episode, though the last was
  /// never said to have ended, must not inherit that one's noise.
  void notice_restarts(std::span<const Observation> observations);

 protected:
  /// Queues the algorithm's update from the gathered batch. It writes the batch's td_errors.
  /// `phase` is the count of earlier updates, modulo the period.
  virtual void update(int phase) = 0;

  /// Queues just the td_errors of the batch's first rows.
  virtual void evaluate(int rows) = 0;

  /// Sees each transition just before it is stored.
  virtual void observe(int /*environment*/, const Transition& /*transition*/) {}

  /// Forgets an environment's exploration so far.
  virtual void end_episode(int environment) = 0;

  /// What to do if the agents are rivals, or null if each learns from its own reward.
  [[nodiscard]] virtual const char* cure_for_rivals() const = 0;

  /// Adds what is amiss with the networks. The batch is that of the latest update.
  virtual void examine_networks(std::vector<Warning>& found) = 0;

  /// For that: whether a learning rate has been 0 for a good part of the steps. `key` is its table.
  void examine_rate(const OptimizerSettings& optimizer, const char* key,
                    std::vector<Warning>& found) const;

  virtual void visit_algorithm(const Archive& archive) = 0;
  virtual void follow_schedules() = 0;
  virtual void blend_targets(float tau) = 0;

  /// Records the updates. An algorithm calls this once its networks exist. Its updates repeat
  /// after `period` of them.
  void record(int period = 1);

  [[nodiscard]] Experience& experience() { return experience_; }
  [[nodiscard]] kernels::LossStatistics* loss_statistics() const { return statistics_.data(); }

 private:
  /// Some updates in a row, as one launch.
  struct Burst {
    std::int64_t updates;
    std::vector<std::unique_ptr<kernels::Recording>> from_phase;
  };

  void record_burst(std::int64_t updates, int period);

  /// Refuses any other number of things than one per environment.
  void expect_one_each(std::size_t count, const char* things) const;

  void expect_whole() const;
  [[nodiscard]] std::string why_no_update() const;

  LearnerSettings settings_;
  kernels::OpenedDevice opened_;
  Experience experience_;
  kernels::Buffer<kernels::LossStatistics> statistics_;
  Counts counts_;
  /// The count that targets have caught up with. It lags after a step whose judge threw.
  std::int64_t target_clock_ = 0;
  /// The step at which the replay was last empty: not 0 if it was loaded without its contents.
  std::int64_t replay_start_ = 0;
  /// For each environment, whether `notice_restarts` has ended its episode since its last step.
  std::vector<std::uint8_t> restarted_;
  Rivalry rivalry_;
  bool has_batch_ = false;  ///< Whether there has been an update since it was made or loaded.
  bool half_loaded_ = false;
  std::vector<Burst> bursts_;  ///< The longest first. The last is of one update.
  /// With a judge on the host, the part of an update that comes before it.
  std::unique_ptr<kernels::Recording> selection_;
};

/// Whichever the settings name, on a device that has not been checked: see self_check.h.
std::unique_ptr<Learner> make_learner(const Blueprint& blueprint);

}  // namespace qflint
