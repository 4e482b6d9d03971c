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
  float q = 0;          ///< Of Q(s, a).
  float td_error = 0;   ///< Of |td_error|.
  double loss_sum = 0;  ///< Over every update so far. If it is not finite, learning has diverged.
  std::int64_t rejected_priorities = 0;  ///< So far, for not being finite.
};

/// By default an agent explores on its schedule.
struct Exploration {
  bool explore = true;
  /// The chance of a uniformly random action, in place of the schedule's. Ppo has none.
  std::optional<double> epsilon = {};
};

struct SaveOptions {
  /// Without it the file is small, but the loaded agent must fill a replay again: it waits
  /// `learning_starts` more steps. One that has a rollout starts that again. Demonstrations are
  /// saved either way.
  bool replay = true;
  std::map<std::string, std::string> notes = {};  ///< Extra metadata, which has no effect.
};

/// What a checkpoint does not hold.
struct LoadOptions {
  ComputeSettings compute = {};  ///< Any device loads any file.
  Goal::Judge judge = {};        ///< For hindsight with a custom goal.
};

class QFLINT_HIDDEN Learner;

/// What all the agents have in common. Its shapes are fixed and its memory is taken when it is
/// made. It serves one thread at a time. Calls that take spans have one element per environment,
/// always in the same order.
class QFLINT_API Agent {
 public:
  /// Whichever agent a checkpoint holds: a Dqn, an ActorCritic, a Ppo or a Pqn. On the device that
  /// it was saved from, it goes on bit for bit as the saved one would have.
  [[nodiscard]] static std::unique_ptr<Agent> load(const std::filesystem::path& path,
                                                   const LoadOptions& options = {});

  virtual ~Agent();

  /// Writes the whole learner as a checkpoint, whole or not at all. It fails if learning has
  /// diverged.
  void save(const std::filesystem::path& path, const SaveOptions& options = {}) const;

  /// Stacked frames and a recurrent state are of the observations that `step` was given, so use a
  /// Policy to play without learning. An action's real values are valid until the next `act`.
  Action act(const Observation& observation, Exploration exploration = {});
  void act(std::span<const Observation> observations, std::span<Action> actions,
           Exploration exploration = {});

  /// Stores the transitions, and learns if that is due. A transition that does not start where the
  /// environment's last one ended starts a new episode, and the old one counts as truncated.
  void step(const Transition& transition);
  void step(std::span<const Transition> transitions);

  /// Keeps logged transitions apart from the replay, for good, to fill a share of each batch. With
  /// them, `learn` needs no environment. They are in order of time, and the last ends its episode.
  /// If one is refused, by its row, none is stored. This takes memory. Ppo and Pqn refuse it.
  void add_demonstrations(std::span<const Transition> transitions);
  [[nodiscard]] std::int64_t demonstrations() const;

  /// One update now. Ppo and Pqn refuse this and the next: they learn as each rollout ends.
  void learn();

  /// target = tau * online + (1 - tau) * target, now.
  void update_target(double tau = 1);

  /// This waits for the device.
  [[nodiscard]] Statistics stats();
  [[nodiscard]] Counts counts() const;

  /// The algorithm's own figures, by name, which are NaN while they are not known. Ppo has
  /// approximate_kl, clipped_share, entropy and explained_variance. This waits for the device.
  [[nodiscard]] std::map<std::string, double> diagnostics();

  /// What is amiss as things stand, for the end of a loop of your own. It waits for the device, and
  /// changes nothing that is learnt. `train` reports these by itself.
  [[nodiscard]] std::vector<Warning> warnings();

  /// Where exploration stands: epsilon, or the scale of the noise; or Sac's temperature or Ppo's
  /// entropy, which wait for the device.
  [[nodiscard]] double exploration() const;

  /// A copy of the greedy policy as it is now. With several agents it has all their actors.
  [[nodiscard]] Policy policy();

  /// Sets the network that acts, and its target, to the weights of a policy with the same layers.
  /// Critics stay as they are, and so do Sac's deviations, which a policy lacks. The policy's
  /// normalisation counts as 10,000 observations.
  void set_weights(const Policy& policy);

  [[nodiscard]] ObservationSpace observation_space() const;
  [[nodiscard]] ActionSpace action_space() const;
  [[nodiscard]] int environments() const;

  /// The device in words, and why it was chosen if that could surprise.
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
