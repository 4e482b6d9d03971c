#include "core/require.h"
#include "qflint/preset.hpp"
#include "train/config.h"

namespace qflint {

PresetSettings::PresetSettings(const std::string& name_or_path,
                               const std::vector<std::string>& changes) {
  Value document = load_document(name_or_path);
  for (const std::string& change : changes) override_setting(document, change, "a change");
  config_ = std::make_shared<RunConfig>(read_config(document));
}

DqnSettings PresetSettings::dqn() const {
  const auto* settings = std::get_if<DqnSettings>(&config_->agent);
  require(settings != nullptr, "the preset is for {}, not dqn", agent_name(config_->agent));
  return *settings;
}

ActorCriticSettings PresetSettings::actor_critic() const {
  const ActorCriticSettings* settings = std::get_if<ActorCriticChoice>(&config_->agent);
  require(settings != nullptr, "the preset is for dqn, not an actor-critic");
  return *settings;
}

std::unique_ptr<Agent> PresetSettings::make_agent(const ObservationSpace& observations,
                                                  const ActionSpace& actions) const {
  return qflint::make_agent({config_->agent, observations, actions});
}

EnvSettings PresetSettings::env() const { return static_cast<const EnvSettings&>(config_->env); }

TrainSettings PresetSettings::train() const {
  TrainSettings settings = config_->train;
  settings.notes.clear();  // They name the preset's environment, and the caller may use another.
  return settings;
}

}  // namespace qflint
