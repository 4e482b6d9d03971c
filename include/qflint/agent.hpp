#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "qflint/counts.hpp"
#include "qflint/policy.hpp"
#include "qflint/settings.hpp"
#include "qflint/space.hpp"
#include "qflint/transition.hpp"
#include "qflint/warning.hpp"

namespace qflint {

/// Means over the latest batch, unless said otherwise.
struct Statistics {
  float loss = 0;
  float q = 0;          ///< The mean of Q(s, a).
  float td_error = 0;   ///< The mean of |td_error|.
  double loss_sum = 0;  ///< The sum of all losses so far. If not finite, learning has diverged.
  std::int64_t rejected_priorities = 0;  ///< Priorities ignored so far as not finite.
};

/// By default an agent explores on its schedule.
struct Exploration {
  bool explore = true;
  /// The probability of a uniformly random action, overriding the schedule. Ppo has no epsilon.
  std::optional<double> epsilon = {};
};

struct SaveOptions {
  /// Whether to save the replay buffer. Without it the file is small, but the loaded agent must
  /// refill the buffer: it waits `learning_starts` more steps. An on-policy agent restarts its
  /// rollout. Demonstrations are saved either way.
  bool replay = true;
  std::map<std::string, std::string> notes = {};  ///< Extra metadata, which has no effect.
};

/// The settings that a checkpoint does not store.
struct LoadOptions {
  ComputeSettings compute = {};  ///< Any device loads any file.
  Goal::Judge judge = {};        ///< The reward function, for hindsight replay with a custom goal.
};

class QFLINT_HIDDEN Learner;

/// The base class of all agents. Shapes are fixed and memory is allocated at construction. Use an
/// agent from one thread at a time. Calls that take spans have one element per environment, always
/// in the same order.
class QFLINT_API Agent {
 public:
  /// Loads whichever agent a checkpoint holds: a Dqn, an ActorCritic, a Ppo or a Pqn. On the device
  /// that it was saved from, it continues bit for bit as the saved one would have.
  [[nodiscard]] static std::unique_ptr<Agent> load(const std::filesystem::path& path,
                                                   const LoadOptions& options = {});

  virtual ~Agent();

  /// Writes the full training state as a checkpoint, atomically. It fails if learning has diverged.
  void save(const std::filesystem::path& path, const SaveOptions& options = {}) const;

  /// Stacked frames and the hidden state come from the observations that `step` was given, so use a
  /// Policy to play without learning. A continuous action's values are valid until the next `act`.
  Action act(const Observation& observation, Exploration exploration = {});
  void act(std::span<const Observation> observations, std::span<Action> actions,
           Exploration exploration = {});

  /// Stores the transitions, and runs any updates that are due. A transition that does not start
  /// where its environment's last one ended starts a new episode; the old one counts as truncated.
  void step(const Transition& transition);
  void step(std::span<const Transition> transitions);

  /// Stores logged transitions permanently, outside the replay buffer, to fill a share of each
  /// batch. With them, `learn` needs no environment. Pass them in time order; the last ends its
  /// episode. If one is invalid, the error names its row and none is stored. This allocates memory.
  /// Ppo and Pqn refuse it.
  void add_demonstrations(std::span<const Transition> transitions);
  [[nodiscard]] std::int64_t demonstrations() const;

  /// Runs one update. Ppo and Pqn refuse this and `update_target`: they learn as each rollout ends.
  void learn();

  /// Updates the target network at once: target = tau * online + (1 - tau) * target.
  void update_target(double tau = 1);

  /// This waits for the device.
  [[nodiscard]] Statistics stats();
  [[nodiscard]] Counts counts() const;

  /// Algorithm-specific metrics by name, which are NaN until they are known. Ppo has
  /// approximate_kl, clipped_share, entropy and explained_variance. This waits for the device.
  [[nodiscard]] std::map<std::string, double> diagnostics();

  /// The current warnings, to check at the end of a training loop of your own; `train` reports them
  /// itself. This waits for the device, and has no effect on learning.
  [[nodiscard]] std::vector<Warning> warnings();

  /// The current amount of exploration: epsilon, the noise scale, Sac's temperature or Ppo's
  /// entropy. The last two wait for the device.
  [[nodiscard]] double exploration() const;

  /// A copy of the current greedy policy. In a multi-agent task it has every agent's actor.
  [[nodiscard]] Policy policy();

  /// Sets the acting network and its target network to the weights of a policy with the same
  /// layers. Critics are unchanged, and so are Sac's standard deviations, which a policy lacks. The
  /// policy's normalisation statistics are weighted as 10,000 observations.
  void set_weights(const Policy& policy);

  [[nodiscard]] ObservationSpace observation_space() const;
  [[nodiscard]] ActionSpace action_space() const;
  [[nodiscard]] int environments() const;

  /// A description of the device, with the reason for choosing it if that is not obvious.
  [[nodiscard]] std::string device() const;

 protected:
  QFLINT_HIDDEN explicit Agent(std::unique_ptr<Learner> learner);
  Agent(Agent&& other) noexcept;
  Agent& operator=(Agent&& other) noexcept;

 private:
  friend class Learner;

  std::shared_ptr<Learner> learner_;
};

}  // namespace qflint
