// Environments that a host program supplies, as the Python package supplies Gymnasium's.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "qflint/vector_env.hpp"
#include "qflint/warning.hpp"

namespace qflint {

/// The key under which policies and checkpoints keep `Hosted::spaces_note`.
inline constexpr const char* spaces_note_key = "spaces";

/// The extra information that a hosted Env or VectorEnv provides.
class Hosted {
 public:
  virtual ~Hosted() = default;

  /// The host's own description of the spaces, or an empty string.
  [[nodiscard]] virtual std::string spaces_note() const = 0;

  /// The facts that identify the task: see train/task.h.
  [[nodiscard]] virtual std::map<std::string, std::string> task() const = 0;

  /// The number of rewards per step. A multi-agent team has several, even if it takes one joint
  /// discrete action.
  [[nodiscard]] virtual int team_size() const = 0;

  /// The warnings that the host has collected so far.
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
