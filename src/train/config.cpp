#include "train/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "agents/declare.h"
#include "agents/sharing.h"
#include "core/require.h"
#include "core/space.h"
#include "core/text.h"
#include "envs/registry.h"
#include "io/json.h"
#include "io/toml.h"
#include "os/path.h"
#include "train/declare.h"
#include "train/presets.h"

namespace qflint {
namespace {

/// Reads one key ahead of the rest, because it decides which other keys there are.
void read_first(const Value& document, std::string_view key, const Settings& settings) {
  if (const Value* value = document.find(key)) {
    Value alone;
    alone.put(key, *value);
    settings.read(alone);
  }
}

/// The defaults of the agent and the environment that a document chooses.
RunConfig defaults_for(const Value& document) {
  RunConfig config;
  read_first(document, "agent", declare_kind(config.agent));
  Value name;
  if (const Value* given = document.find("env.name")) name.put("env.name", *given);
  config.env = read_env(name);
  return config;
}

/// Whether observations may be text. That is assumed of any environment that is not built in.
bool may_give_text(const EnvChoice& env) {
  const std::vector<std::string> names = env_names();
  return std::ranges::find(names, fold(env.name)) == names.end() ||
         has_text(make_env(env)->observation_space());
}

/// For a key that only some algorithms or environments have, the condition that names them.
std::optional<Condition> owners_of(const std::string& key) {
  std::vector<std::string> environments = env_names();
  environments.push_back(std::string(library_prefix) + "PATH");
  for (const auto& [chooser, names] :
       {std::pair{"agent", agent_names()}, {"env.name", environments}}) {
    std::vector<std::string> owners;
    for (const std::string& name : names) {
      Value choice;
      choice.put(chooser, {name});
      RunConfig config = defaults_for(choice);
      if (declare(config).find(key) != nullptr) owners.push_back(name);
    }
    if (!owners.empty()) return Condition{chooser, fmt::format("is {}", format_choices(owners))};
  }
  return {};
}

/// Returns the document without the settings for which `unmet` gives a condition. Such a setting is
/// refused, unless an override made its condition false and it is not an override itself.
Value without_unused(const Value& document,
                     const std::function<std::optional<Condition>(const Value::Member&)>& unmet,
                     std::vector<std::string>& remarks) {
  Value kept;
  std::map<std::string, std::vector<std::string>> left_out;
  for (const Value::Member& given : leaves(document)) {
    const std::optional<Condition> condition = unmet(given);
    if (!condition) {
      kept.put(given.key, given.value);
      continue;
    }
    const Value* cause = document.find(condition->key);
    if (cause == nullptr || !cause->overrides || given.value.overrides)
      refuse_unmet(given, *condition);
    left_out[fmt::format("{} = {}", condition->key, to_string(*cause))].push_back(fold(given.key));
  }
  for (const auto& [cause, keys] : left_out) {
    remarks.push_back(fmt::format("{} leaves out {}", cause, fmt::join(keys, ", ")));
  }
  return kept;
}

}  // namespace

void complete_train_settings(RunConfig& config) {
  config.train.seed = std::visit([](const auto& settings) { return settings.seed; }, config.agent);
  config.env.per_agent = team_of(config.agent).networks != TeamSettings::Networks::joint;
  if (agent_name(config.agent) == "maddpg") config.env.per_agent.reset();
  config.train.notes["env"] = to_json(*declare_env(config.env).write().find("env"));
}

Settings declare_env(EnvChoice& env) {
  Settings list;
  list.nest("env", declare(env));
  if (!is_hosted(env)) return list;
  list.add_table(
      "env.kwargs", "Keyword arguments of the environment.", [&env] { return env.kwargs; },
      [&env](const Value& table) { env.kwargs = table; });
  return list;
}

Settings declare(RunConfig& config) {
  Settings list = declare_kind(config.agent);
  list.nest("", declare_env(config.env));
  list.nest("", declare(config.train));
  list.nest("", declare_agent(config.agent));
  list.only_if({"network.embedding", "network.lstm", "actor.embedding", "actor.lstm",
                "critic.embedding", "critic.lstm"},
               {"env.name", "is a text game", [&config] { return may_give_text(config.env); }});
  return list;
}

bool names_a_file(const std::string& preset_or_path) {
  std::error_code unreachable;
  return preset_or_path.find_first_of("./") != std::string::npos ||
         (!find_preset(preset_or_path) &&
          std::filesystem::exists(os::path_of(preset_or_path), unreachable));
}

Value load_document(const std::string& preset_or_path) {
  if (names_a_file(preset_or_path)) return read_toml(os::path_of(preset_or_path));
  const Preset preset = get_preset(preset_or_path);
  return parse_toml(preset.toml, fmt::format("preset {}", preset.name));
}

Value parse_assignment(std::string_view assignment, const std::string& flag) {
  const std::size_t equals = assignment.find('=');
  require(equals != std::string_view::npos && equals > 0, "{} takes key=value, not '{:.80}'", flag,
          assignment);
  require(equals <= 200, "{}: no key is as long as '{:.40}...'", flag, assignment);
  Value document;
  const std::string_view key = trim(assignment.substr(0, equals));
  document.put(key, parse_toml_value(trim(assignment.substr(equals + 1)), flag,
                                     ends_in_verbatim_table(key)));
  return document;
}

void override_settings(Value& document, const Value& changes) {
  for (auto& [key, value] : leaves(changes)) {
    value.overrides = true;
    document.put(key, std::move(value));
  }
}

void override_setting(Value& document, std::string_view assignment, const std::string& flag) {
  override_settings(document, parse_assignment(assignment, flag));
}

RunConfig read_config(const Value& document) {
  // Which settings have an effect depends on the others, so a dry run reads them all first.
  RunConfig config = defaults_for(document);
  RunConfig trial = config;
  const Settings list = declare(trial);
  const auto of_another = [&](const Value::Member& given) -> std::optional<Condition> {
    if (list.find(given.key) != nullptr) return {};
    std::optional<Condition> owners = owners_of(given.key);
    if (!owners) read_first(document, given.key, list);  // An unknown key is refused at once.
    return owners;
  };
  const auto switched_off = [&](const Value::Member& given) -> std::optional<Condition> {
    const Setting* entry = list.find(given.key);
    if (entry == nullptr || entry->unmet() == nullptr) return {};
    return *entry->unmet();
  };
  const Value own = without_unused(document, of_another, config.remarks);
  list.read(own);
  declare(config).read(without_unused(own, switched_off, config.remarks));
  complete_train_settings(config);
  return config;
}

AgentSettings read_agent_settings(const Value& document) {
  std::string preset;
  Settings list;
  list.add("preset", preset, "");
  read_first(document, "preset", list);
  const auto only_settings = [](Value table) {
    std::erase_if(std::get<Value::Table>(table.data), [](const Value::Member& member) {
      return fold(member.key) == "env" || fold(member.key) == "preset";
    });
    return table;
  };
  const bool builds_on_one = document.find("preset") != nullptr;
  Value merged = only_settings(builds_on_one ? load_document(preset) : document);
  if (builds_on_one) override_settings(merged, only_settings(document));
  merged.put("env.name", {std::string(library_prefix) + "caller"});  // A placeholder environment.
  return read_config(merged).agent;
}

std::string to_toml(RunConfig config) { return to_toml(declare(config).write_used()); }

EnvChoice read_env(const Value& document) {
  EnvChoice env;
  read_first(document, "env.name", declare_env(env));
  Settings of_this_env;
  try {
    of_this_env = declare_env(env);
  } catch (const InputError& unknown_name) {
    refuse("{}{}", place(*document.find("env.name")), unknown_name.what());
  }
  read_first(document, "env", of_this_env);
  return env;
}

std::unique_ptr<Agent> make_agent(const AgentSettings& settings, const Env& env,
                                  std::shared_ptr<Ranks> ranks) {
  return make_shared_agent({settings, env.observation_space(), env.action_space()},
                           std::move(ranks));
}

}  // namespace qflint
