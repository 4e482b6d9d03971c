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

/// What one action led to.
struct Step {
  Observation observation;
  float reward = 0;
  bool terminated = false;
  bool truncated = false;
  std::optional<bool> success = {};     ///< For tasks with a goal. An episode's last step counts.
  std::span<const float> rewards = {};  ///< These two are as in a Transition.
  std::span<const std::uint8_t> terminations = {};
  std::optional<bool> invalid = {};  ///< For tasks that can reject a command: whether this one was.
};

/// Height x width x 3 bytes of red, green and blue.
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

  /// Starts an episode. A seed restarts the random sequence; without one it carries on.
  virtual Observation reset(std::optional<std::uint64_t> seed) = 0;
  virtual Step step(Action action) = 0;

  /// An episode's score, from each agent's return. By default, their mean.
  [[nodiscard]] virtual double score(std::span<const double> returns) const {
    return std::accumulate(returns.begin(), returns.end(), 0.0) /
           static_cast<double>(returns.size());
  }

  /// The present state as a picture, if the task has one.
  [[nodiscard]] virtual std::optional<Picture> render() const { return {}; }

  /// For a text game: what the latest `reset` or `step` adds to the transcript of its play.
  [[nodiscard]] virtual std::optional<std::string> narrate() const { return {}; }

  /// All that decides what follows, random numbers included, as any bytes. A task that gives none
  /// starts new episodes when a run is resumed, so the resume is not exact.
  [[nodiscard]] virtual std::optional<std::string> save_state() const { return {}; }

  /// Returns to a saved state. The bytes come from a file: an InputError refuses them.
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
  std::string options = {};      ///< A library's: see qflint/env.h.
};

[[nodiscard]] QFLINT_API std::unique_ptr<Env> make_env(const EnvSettings& settings);

}  // namespace qflint
