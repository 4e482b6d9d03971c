// The learners for continuous actions. Inside them actions lie in [-1, 1], and so noise is in units
// of half an action's range. See docs/settings.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "qflint/agent.hpp"
#include "qflint/settings.hpp"

namespace qflint {

/// Added to a deterministic actor's actions as it explores. Each value has a process of its own.
struct NoiseSettings {
  enum class Kind {
    gaussian,            ///< x = sigma N(0, 1)
    ornstein_uhlenbeck,  ///< x += -theta x + sigma N(0, 1), from 0 at each episode's start.
  };

  Kind kind = Kind::gaussian;
  double sigma = 0.1;
  double theta = 0.15;
  Schedule scale = {.start = 1, .end = 1};  ///< Multiplies x.
};

/// The actors, or the critics. Each is a network of this shape, as in NetworkSettings.
struct RoleSettings {
  std::vector<int> hidden = {64, 64};
  Activation activation = Activation::relu;
  OptimizerSettings optimizer = {.learning_rate = 1e-3};
  std::vector<Convolution> convolutions = {};
  int embedding = 20;
  int lstm = 100;
  bool layer_norm = false;
  std::vector<std::string> inputs = {};
  std::vector<LayerSettings> layers = {};
  RecurrentCell recurrent = RecurrentCell::none;
  int recurrent_size = 64;
};

struct MaddpgSettings {
  bool shared_critic = true;  ///< One critic of the mean reward, or else one for each agent's own.
};

struct Td3Settings {
  int delay = 2;  ///< Actors and targets move once in this many updates.
  double target_noise = 0.2;
  double target_noise_limit = 0.5;
};

struct SacSettings {
  double temperature = 1;                   ///< At the start.
  double temperature_learning_rate = 1e-3;  ///< 0 keeps it fixed.
  double target_entropy = -1;               ///< For each action value.
  int delay = 1;         ///< The actor and the temperature move once in this many updates.
  double deviation = 0;  ///< Of each value before its tanh, at the start. 0 leaves it to chance.
};

/// Tqc reads SacSettings too.
struct TqcSettings {
  int quantiles = 25;  ///< Of each critic.
  int dropped = 2;     ///< The highest of the pooled targets, so many for each critic.
};

struct EnsembleSettings {
  int critics = 0;  ///< 0 is the agent's usual number: 1 for Ddpg and Maddpg, and otherwise 2.
  /// Not for Tqc. A target is the least of so many, drawn for each update; or with 0, of them all.
  /// With a subset, Sac's actor maximises the mean of all the critics (Chen et al., 2021).
  int subset = 0;
};

/// A cloning term on every replayed action, which keeps the actor near what it has been doing.
struct AnchorSettings {
  double weight = 0;
  std::int64_t half_life = 20'000;  ///< Of that weight, in updates.
};

struct ActorCriticSettings {
  std::int64_t seed = 0;
  int environments = 1;
  double gamma = 0.99;
  int batch_size = 128;
  std::int64_t learning_starts = 0;  ///< In steps. More than a batch must be stored, too.
  int learn_every = 1;               ///< After this many steps...
  int updates = 1;                   ///< ...come this many updates.
  std::int64_t random_steps = 0;     ///< The first steps act uniformly at random.
  bool normalise = false;            ///< Observations, by their running mean and deviation.
  RoleSettings actor = {};
  RoleSettings critic = {};
  FrameSettings frames = {};
  TargetSettings target = {.tau = 0.005, .every = 1, .unit = Unit::updates};
  NoiseSettings noise = {};  ///< Not for Sac, which explores by sampling its policy.
  ReplaySettings replay = {};
  MaddpgSettings maddpg = {};  ///< Each of these three is read only by its own agent.
  Td3Settings td3 = {};
  SacSettings sac = {};
  ComputeSettings compute = {};
  /// Not for Sac. The weight of mean z^2 in an actor's loss, where its action is tanh z.
  double saturation_penalty = 0;
  /// A step's updates wait until after the next `act`, and so run while the host steps its task.
  bool overlap = false;
  double normalise_limit = 5;  ///< Normalised values are held within this of 0.
  TqcSettings tqc = {};
  EnsembleSettings ensemble = {};
  DemonstrationSettings demonstrations = {};
  AnchorSettings anchor = {};
  SequenceSettings sequence = {};
  TeamSettings team = {};
};

/// Any of the five agents below, chosen at run time.
class QFLINT_API ActorCritic : public Agent {
 public:
  enum class Algorithm { maddpg, ddpg, td3, sac, tqc };

  /// Refuses a Dqn's checkpoint and, if `algorithm` is given, any other algorithm's.
  [[nodiscard]] static ActorCritic load(const std::filesystem::path& path,
                                        const LoadOptions& options = {},
                                        std::optional<Algorithm> algorithm = {});

  ActorCritic(Algorithm algorithm, const ObservationSpace& observations, const ActionSpace& actions,
              const ActorCriticSettings& settings);

  [[nodiscard]] Algorithm algorithm() const;
  [[nodiscard]] const ActorCriticSettings& settings() const;
};

template <ActorCritic::Algorithm chosen>
class ActorCriticOf final : public ActorCritic {
 public:
  /// Refuses the checkpoint of any other agent.
  [[nodiscard]] static ActorCriticOf load(const std::filesystem::path& path,
                                          const LoadOptions& options = {}) {
    return ActorCriticOf(ActorCritic::load(path, options, chosen));
  }
  ActorCriticOf(const ObservationSpace& observations, const ActionSpace& actions,
                const ActorCriticSettings& settings = {})
      : ActorCritic(chosen, observations, actions, settings) {}

 private:
  explicit ActorCriticOf(ActorCritic loaded) : ActorCritic(std::move(loaded)) {}
};

using Maddpg = ActorCriticOf<ActorCritic::Algorithm::maddpg>;  ///< Lowe et al., 2017
using Ddpg = ActorCriticOf<ActorCritic::Algorithm::ddpg>;      ///< Lillicrap et al., 2016
using Td3 = ActorCriticOf<ActorCritic::Algorithm::td3>;        ///< Fujimoto et al., 2018
using Sac = ActorCriticOf<ActorCritic::Algorithm::sac>;        ///< Haarnoja et al., 2018
using Tqc = ActorCriticOf<ActorCritic::Algorithm::tqc>;        ///< Kuznetsov et al., 2020

}  // namespace qflint
