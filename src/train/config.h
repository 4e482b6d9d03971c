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
  std::vector<std::string> remarks = {};  ///< For the user, on settings that were left out.
};

/// The keys of the agent and the environment that `config` now has.
Settings declare(RunConfig& config);

/// One with a '.' or a '/' does, and so does any other that is a file's and no preset's.
bool names_a_file(const std::string& preset_or_path);

/// A preset by name, or else a TOML file.
Value load_document(const std::string& preset_or_path);

/// One "key=value", as given to the flag `flag`, as a document.
Value parse_assignment(std::string_view assignment, const std::string& flag = "--set");

/// Lays `changes` over a document, key by key.
void override_settings(Value& document, const Value& changes);
void override_setting(Value& document, std::string_view assignment,
                      const std::string& flag = "--set");

/// Refuses a setting that would have no effect. But if that is only because of an override, as for
/// a preset's replay.alpha under another sampler, it is left out with a remark.
RunConfig read_config(const Value& document);

/// For an environment of the caller's own. The document may start from another, which its key
/// `preset` names. The settings of a run are checked, and have no part in the result.
AgentSettings read_agent_settings(const Value& document);

/// Every setting that has an effect, so that it repeats the run whatever the defaults become.
std::string to_toml(RunConfig config);

/// The table [env] by itself.
Settings declare_env(EnvChoice& env);
EnvChoice read_env(const Value& document);

/// Gives the trainer the agent's seed, and the note of the environment for its files.
void complete_train_settings(RunConfig& config);

std::unique_ptr<Agent> make_agent(const AgentSettings& settings, const Env& env,
                                  std::shared_ptr<Ranks> ranks = {});

}  // namespace qflint
