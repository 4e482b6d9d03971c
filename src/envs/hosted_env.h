// Environments that a host program supplies, as Python does Gymnasium's.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "qflint/vector_env.hpp"
#include "qflint/warning.hpp"

namespace qflint {

/// The key under which policies and checkpoints keep `Hosted::spaces_note`.
inline constexpr const char* spaces_note_key = "spaces";

/// What such an Env or VectorEnv says of itself.
class Hosted {
 public:
  virtual ~Hosted() = default;

  /// The spaces in the host's own terms, or nothing.
  [[nodiscard]] virtual std::string spaces_note() const = 0;

  /// What makes it the task that it is: see train/task.h.
  [[nodiscard]] virtual std::map<std::string, std::string> task() const = 0;

  /// How many rewards a step has. A team with discrete actions has several, but one choice.
  [[nodiscard]] virtual int team_size() const = 0;

  /// What the host has found amiss so far.
  [[nodiscard]] virtual std::vector<Warning> warnings() const = 0;
};

class HostedEnv : public Env, public Hosted {
 public:
  /// Whether the latest `step` ignored its action, and gave an episode's first observation.
  [[nodiscard]] virtual bool restarted() const = 0;
};

/// These give null for environments that are not hosted.
inline const Hosted* host_of(const Env& env) { return dynamic_cast<const Hosted*>(&env); }
const Hosted* host_of(const VectorEnv& envs);

inline std::vector<Warning> warnings_of(const Hosted* host) {
  return host != nullptr ? host->warnings() : std::vector<Warning>();
}

}  // namespace qflint
