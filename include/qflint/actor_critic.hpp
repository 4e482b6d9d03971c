// Off-policy actor-critic agents for continuous actions. Internally actions lie in [-1, 1], so
// noise is in units of half an action's range. See docs/settings.md.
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

/// Exploration noise x, added to a deterministic actor's actions independently in each dimension.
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

/// The network and optimiser of the actors, or of the critics. See NetworkSettings for the fields.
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
  bool shared_critic = true;  ///< One critic for the mean reward, or else one critic per agent.
};

struct Td3Settings {
  int delay = 2;  ///< Actors and target networks are updated once in this many updates.
  double target_noise = 0.2;
  double target_noise_limit = 0.5;
};

struct SacSettings {
  double temperature = 1;                   ///< The initial weight of the entropy bonus.
  double temperature_learning_rate = 1e-3;  ///< 0 keeps the temperature fixed.
  double target_entropy = -1;               ///< The entropy target per action dimension.
  int delay = 1;  ///< The actor and the temperature are updated once in this many updates.
  /// The policy's initial standard deviation, before the tanh. 0 leaves it to the random weights.
  double deviation = 0;
};

/// Tqc reads SacSettings too.
struct TqcSettings {
  int quantiles = 25;  ///< Quantiles per critic.
  int dropped = 2;     ///< How many of the highest pooled target quantiles are dropped, per critic.
};

struct EnsembleSettings {
  int critics = 0;  ///< 0 is the agent's usual number: 1 for Ddpg and Maddpg, and otherwise 2.
  /// The TD target takes the minimum over this many critics, drawn for each update; 0 means all.
  /// With a subset, Sac's actor maximises the mean of all critics (Chen et al., 2021). Not for Tqc.
  int subset = 0;
};

/// A behaviour-cloning loss on every replayed action, which keeps the actor near its past actions.
struct AnchorSettings {
  double weight = 0;
  std::int64_t half_life = 20'000;  ///< The weight halves in this many updates.
};

struct ActorCriticSettings {
  std::int64_t seed = 0;
  int environments = 1;
  double gamma = 0.99;
  int batch_size = 128;
  /// Steps before learning. More than a batch must be stored too.
  std::int64_t learning_starts = 0;
  int learn_every = 1;            ///< Steps between rounds of updates.
  int updates = 1;                ///< Updates per round.
  std::int64_t random_steps = 0;  ///< Initial steps with uniformly random actions.
  bool normalise = false;  ///< Normalise observations by their running mean and standard deviation.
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
  /// Defers a step's updates until after the next `act`, to overlap with environment stepping.
  bool overlap = false;
  double normalise_limit = 5;  ///< Normalised observations are clipped to plus or minus this.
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
