// The learners that keep no replay. Each plays a rollout, learns from it and throws it away. See
// docs/on-policy.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "qflint/agent.hpp"
#include "qflint/settings.hpp"

namespace qflint {

struct RolloutSettings {
  int steps = 2048;  ///< Of each environment.
  int minibatches = 32;
  int epochs = 10;
  double lambda = 0.95;
  bool normalise_rewards = false;  ///< By the running deviation of the discounted return.
  bool clip_rewards = false;       ///< To [-1, 1], before that.
  int random_shift = 0;  ///< In the epochs, an image is moved by up to this many pixels each way.
};

/// Where the network of V differs from the policy's.
struct ValueSettings {
  std::vector<int> hidden = {};          ///< If there are none, it has the policy's layers.
  std::vector<std::string> inputs = {};  ///< The parts of an observation that it sees; or all.
};

struct PpoLossSettings {
  double clip = 0.2;
  double value = 0.5;  ///< These two are weights in the loss.
  double entropy = 0;
  double value_clip = 0;  ///< 0 leaves V unclipped.
  double max_kl = 0;      ///< If not 0, an epoch that passes it is its rollout's last.
  bool normalise_advantages = true;
  double log_std = 0;  ///< At the start, where real actions span [-1, 1].
};

struct PpoSettings {
  std::int64_t seed = 0;
  int environments = 1;
  double gamma = 0.99;
  bool normalise = true;  ///< Vectors of floats, by their running mean and deviation.
  RolloutSettings rollout = {.normalise_rewards = true};
  PpoLossSettings ppo = {};
  NetworkSettings network = {.activation =
                                 Activation::tanh};  ///< With no dueling or factored head.
  ValueSettings critic = {};
  FrameSettings frames = {};
  OptimizerSettings optimizer = {.learning_rate = 3e-4, .epsilon = 1e-5, .max_gradient_norm = 0.5};
  ComputeSettings compute = {};
  double normalise_limit = 5;  ///< Normalised values are held within this of 0.
  SequenceSettings sequence = {};
  TeamSettings team = {};
};

/// Proximal policy optimisation (Schulman et al., 2017), for choices and for real values.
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

/// Q-learning with no replay and no target network (Gallici et al., 2024).
class QFLINT_API Pqn final : public Agent {
 public:
  /// Refuses the checkpoint of any other agent.
  [[nodiscard]] static Pqn load(const std::filesystem::path& path, const LoadOptions& options = {});

  Pqn(const ObservationSpace& observations, const ActionSpace& actions,
      const PqnSettings& settings = {});

  [[nodiscard]] const PqnSettings& settings() const;
};

}  // namespace qflint
