// A whole run as one document of settings.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "agents/agent_config.h"
#include "core/setting.h"
#include "envs/registry.h"
#include "qflint/train.hpp"

namespace qflint {

struct RunConfig {
  AgentSettings agent;
  EnvChoice env;
  TrainSettings train;
  std::vector<std::string> remarks = {};  ///< Messages for the user about settings left out.
};

/// Declares the settings of the run, and of the agent and the environment that `config` holds.
Settings declare(RunConfig& config);

/// True if the name has a '.' or a '/', or if it matches an existing file and no preset.
bool names_a_file(const std::string& preset_or_path);

/// Loads a preset by name, or else a TOML file.
Value load_document(const std::string& preset_or_path);

/// Parses one "key=value", as given to the command-line flag `flag`, into a document.
Value parse_assignment(std::string_view assignment, const std::string& flag = "--set");

/// Lays `changes` over a document, key by key.
void override_settings(Value& document, const Value& changes);
void override_setting(Value& document, std::string_view assignment,
                      const std::string& flag = "--set");

/// Refuses a setting that would have no effect. But if that is only because of an override, as for
/// a preset's replay.alpha under another sampler, it is left out with a remark.
RunConfig read_config(const Value& document);

/// Reads agent settings for the caller's own environment. The document may extend the one that its
/// key `preset` names. Any training settings are validated, and then ignored.
AgentSettings read_agent_settings(const Value& document);

/// Writes every setting that has an effect, so the file repeats the run even if defaults change.
std::string to_toml(RunConfig config);

/// These two declare and read only the table [env].
Settings declare_env(EnvChoice& env);
EnvChoice read_env(const Value& document);

/// Copies the agent's seed to the training settings, and adds the note on the environment that is
/// saved in the run's files.
void complete_train_settings(RunConfig& config);

std::unique_ptr<Agent> make_agent(const AgentSettings& settings, const Env& env,
                                  std::shared_ptr<Ranks> ranks = {});

}  // namespace qflint
