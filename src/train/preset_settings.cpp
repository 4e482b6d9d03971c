#include "core/require.h"
#include "qflint/preset.hpp"
#include "train/config.h"

namespace qflint {
namespace {

template <class Chosen>
const Chosen& settings_of(const RunConfig& config, const char* wanted) {
  const auto* settings = std::get_if<Chosen>(&config.agent);
  require(settings != nullptr, "the preset is for {}, not {}", agent_name(config.agent), wanted);
  return *settings;
}

}  // namespace

PresetSettings::PresetSettings(const std::string& name_or_path,
                               const std::vector<std::string>& changes) {
  Value document = load_document(name_or_path);
  for (const std::string& change : changes) override_setting(document, change, "a change");
  config_ = std::make_shared<RunConfig>(read_config(document));
}

DqnSettings PresetSettings::dqn() const { return settings_of<DqnSettings>(*config_, "dqn"); }
PpoSettings PresetSettings::ppo() const { return settings_of<PpoSettings>(*config_, "ppo"); }
PqnSettings PresetSettings::pqn() const { return settings_of<PqnSettings>(*config_, "pqn"); }

ActorCriticSettings PresetSettings::actor_critic() const {
  return static_cast<const ActorCriticSettings&>(
      settings_of<ActorCriticVariant>(*config_, "an actor-critic"));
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
