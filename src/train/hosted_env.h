// Environments that a host program supplies, as Python does Gymnasium's.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "qflint/env.hpp"
#include "qflint/warning.hpp"

namespace qflint {

/// The key under which policies and checkpoints keep `HostedEnv::spaces_note`.
inline constexpr const char* spaces_note_key = "spaces";

/// One may be a lane of a vector environment, whose lanes all step at once.
class HostedEnv : public Env {
 public:
  /// Every lane is sent its action before any of them steps.
  virtual void send(Action action) = 0;

  /// Whether the latest `step` ignored its action, and gave an episode's first observation.
  [[nodiscard]] virtual bool restarted() const = 0;

  /// The spaces in the host's own terms, or nothing.
  [[nodiscard]] virtual std::string spaces_note() const = 0;

  /// What makes it the task that it is: see task.h.
  [[nodiscard]] virtual std::map<std::string, std::string> task() const = 0;

  /// How many rewards a step has. A team with discrete actions has several, but one choice.
  [[nodiscard]] virtual int team_size() const = 0;

  /// What the host has found amiss so far.
  [[nodiscard]] virtual std::vector<Warning> warnings() const = 0;
};

inline std::vector<Warning> warnings_of(const Env& env) {
  const auto* hosted = dynamic_cast<const HostedEnv*>(&env);
  return hosted != nullptr ? hosted->warnings() : std::vector<Warning>();
}

}  // namespace qflint
