// The on-policy agents, which have no replay buffer. Each collects a rollout, learns from it and
// discards it. See docs/on-policy.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "qflint/agent.hpp"
#include "qflint/settings.hpp"

namespace qflint {

struct RolloutSettings {
  int steps = 2048;  ///< Steps per environment.
  int minibatches = 32;
  int epochs = 10;
  double lambda = 0.95;
  /// Divide rewards by the running standard deviation of the discounted return.
  bool normalise_rewards = false;
  bool clip_rewards = false;  ///< Clip rewards to [-1, 1], before any normalisation.
  int random_shift = 0;  ///< In each epoch, images are shifted by up to this many pixels each way.
};

/// How the value network differs from the policy network.
struct ValueSettings {
  std::vector<int> hidden = {};          ///< If empty, it has layers like the policy's.
  std::vector<std::string> inputs = {};  ///< The observation parts that it sees; empty for all.
};

struct PpoLossSettings {
  double clip = 0.2;
  double value = 0.5;  ///< This and `entropy` weight their terms in the loss.
  double entropy = 0;
  double value_clip = 0;  ///< 0 leaves V unclipped.
  double max_kl = 0;  ///< If not 0, a rollout's epochs stop once an epoch's mean KL exceeds this.
  bool normalise_advantages = true;
  double log_std = 0;  ///< The initial log standard deviation, where actions span [-1, 1].
};

struct PpoSettings {
  std::int64_t seed = 0;
  int environments = 1;
  double gamma = 0.99;
  bool normalise = true;  ///< Normalise float vectors by their running mean and standard deviation.
  RolloutSettings rollout = {.normalise_rewards = true};
  PpoLossSettings ppo = {};
  /// It cannot have a dueling or factored head.
  NetworkSettings network = {.activation = Activation::tanh};
  ValueSettings critic = {};
  FrameSettings frames = {};
  OptimizerSettings optimizer = {.learning_rate = 3e-4, .epsilon = 1e-5, .max_gradient_norm = 0.5};
  ComputeSettings compute = {};
  double normalise_limit = 5;  ///< Normalised observations are clipped to plus or minus this.
  SequenceSettings sequence = {};
  TeamSettings team = {};
};

/// Proximal policy optimisation (Schulman et al., 2017), for discrete and continuous actions.
class QFLINT_API Ppo final : public Agent {
 public:
  /// Refuses the checkpoint of any other agent.
  [[nodiscard]] static Ppo load(const std::filesystem::path& path, const LoadOptions& options = {});

  Ppo(const ObservationSpace& observations, const ActionSpace& actions,
      const PpoSettings& settings = {});

  [[nodiscard]] const PpoSettings& settings() const;
};

struct PqnSettings {
  std::int64_t seed = 0;
  int environments = 1;
  double gamma = 0.99;
  RolloutSettings rollout = {.steps = 256, .minibatches = 8, .epochs = 4, .lambda = 0.95};
  NetworkSettings network = {.layer_norm = true};
  FrameSettings frames = {};
  OptimizerSettings optimizer = {.max_gradient_norm = 10};
  Schedule epsilon = {};
  ComputeSettings compute = {};
  SequenceSettings sequence = {};
  TeamSettings team = {};
};

/// Q-learning with no replay buffer and no target network (Gallici et al., 2024).
class QFLINT_API Pqn final : public Agent {
 public:
  /// Refuses the checkpoint of any other agent.
  [[nodiscard]] static Pqn load(const std::filesystem::path& path, const LoadOptions& options = {});

  Pqn(const ObservationSpace& observations, const ActionSpace& actions,
      const PqnSettings& settings = {});

  [[nodiscard]] const PqnSettings& settings() const;
};

}  // namespace qflint
