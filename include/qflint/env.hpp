#pragma once

#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "qflint/error.hpp"
#include "qflint/space.hpp"
#include "qflint/transition.hpp"

namespace qflint {

/// The result of one environment step.
struct Step {
  Observation observation;
  float reward = 0;
  bool terminated = false;
  bool truncated = false;
  std::optional<bool> success = {};     ///< For tasks with a goal. An episode's last value counts.
  std::span<const float> rewards = {};  ///< This and `terminations` are as in Transition.
  std::span<const std::uint8_t> terminations = {};
  /// Whether the command was rejected, if the task can reject one.
  std::optional<bool> invalid = {};
};

/// An RGB image of height x width x 3 bytes.
struct Picture {
  int height = 0;
  int width = 0;
  std::vector<std::uint8_t> pixels = {};
};

/// A task, with Gymnasium's `reset` and `step`. An observation stays valid until the next call.
class QFLINT_API Env {
 public:
  virtual ~Env() = default;

  [[nodiscard]] virtual ObservationSpace observation_space() const = 0;
  [[nodiscard]] virtual ActionSpace action_space() const = 0;

  /// Starts an episode. A seed reseeds the random generator; without one, its sequence continues.
  virtual Observation reset(std::optional<std::uint64_t> seed) = 0;
  virtual Step step(Action action) = 0;

  /// An episode's score, from each agent's return. By default, their mean.
  [[nodiscard]] virtual double score(std::span<const double> returns) const {
    return std::accumulate(returns.begin(), returns.end(), 0.0) /
           static_cast<double>(returns.size());
  }

  /// An image of the current state, if the environment can render one.
  [[nodiscard]] virtual std::optional<Picture> render() const { return {}; }

  /// For a text game: the text that the latest `reset` or `step` adds to the transcript.
  [[nodiscard]] virtual std::optional<std::string> narrate() const { return {}; }

  /// The environment's full state, random generator included, in any byte format. Without it a
  /// resumed run starts new episodes, so the resume is not exact.
  [[nodiscard]] virtual std::optional<std::string> save_state() const { return {}; }

  /// Restores a saved state. The bytes come from a file, so throw InputError if they are invalid.
  virtual void restore_state(std::string_view /*state*/) {
    throw InputError("this environment cannot restore a state");
  }
};

/// Chooses a built-in environment, or with "lib:PATH" one in a shared library. Each reads only its
/// own settings.
struct EnvSettings {
  std::string name = "cartpole";
  int bits = 12;                 ///< bitflip
  int height = 84;               ///< paddle
  int width = 84;                ///< paddle
  bool colour = false;           ///< paddle
  bool hide_velocities = false;  ///< cartpole, pendulum, acrobot and mountaincar
  std::string options = {};      ///< Passed to a library environment: see qflint/env.h.
};

[[nodiscard]] QFLINT_API std::unique_ptr<Env> make_env(const EnvSettings& settings);

}  // namespace qflint
