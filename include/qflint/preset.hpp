#pragma once

#include <memory>
#include <string>
#include <vector>

#include "qflint/actor_critic.hpp"
#include "qflint/dqn.hpp"
#include "qflint/env.hpp"
#include "qflint/on_policy.hpp"
#include "qflint/train.hpp"

namespace qflint {

struct RunConfig;

/// The settings that `qflint train` would read from a preset or a TOML file. Each call gives a
/// copy, to change as you like.
class QFLINT_API PresetSettings {
 public:
  /// `changes` are overrides in the syntax of --set: {"seed=1", "replay.n_step=5"}.
  explicit PresetSettings(const std::string& name_or_path,
                          const std::vector<std::string>& changes = {});

  /// Each of these refuses a preset for another family of agents.
  [[nodiscard]] DqnSettings dqn() const;
  [[nodiscard]] ActorCriticSettings actor_critic() const;
  [[nodiscard]] PpoSettings ppo() const;
  [[nodiscard]] PqnSettings pqn() const;

  /// Whichever agent the preset names.
  [[nodiscard]] std::unique_ptr<Agent> make_agent(const ObservationSpace& observations,
                                                  const ActionSpace& actions) const;

  [[nodiscard]] EnvSettings env() const;
  [[nodiscard]] TrainSettings train() const;

 private:
  std::shared_ptr<const RunConfig> config_;
};

}  // namespace qflint
