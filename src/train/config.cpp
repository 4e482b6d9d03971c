#include "train/config.h"

#include "agents/declare.h"
#include "core/require.h"
#include "core/text.h"
#include "envs/registry.h"
#include "io/json.h"
#include "io/toml.h"
#include "train/presets.h"
#include "train/trainer.h"

namespace qflint {
namespace {

std::unique_ptr<Agent> make(const DqnSettings& settings, const Env& env) {
  return std::make_unique<Dqn>(env.observation_space(), env.action_space(), settings);
}

std::unique_ptr<Agent> make(const ActorCriticChoice& settings, const Env& env) {
  return std::make_unique<ActorCritic>(settings.algorithm, env.observation_space(),
                                       env.action_space(), settings);
}

Settings declare_agent(DqnSettings& settings) { return declare(settings); }
Settings declare_agent(ActorCriticChoice& settings) {
  return declare(settings, settings.algorithm);
}

/// Choosing another kind of agent resets its settings.
Settings declare_kind(AgentSettings& agent) {
  const auto get = [&agent]() -> std::size_t {
    const auto* choice = std::get_if<ActorCriticChoice>(&agent);
    return choice != nullptr ? 1 + static_cast<std::size_t>(choice->algorithm) : 0;
  };
  const auto set = [&agent, get](std::size_t kind) {
    if (kind == get()) return;
    agent = kind == 0 ? AgentSettings()
                      : ActorCriticChoice{{}, static_cast<ActorCritic::Algorithm>(kind - 1)};
  };
  Settings list;
  list.add_choice("agent", agent_names(), "The algorithm.", get, set);
  return list;
}

/// Reads one key ahead of the rest, because it decides which other keys there are.
void read_first(const Value& document, std::string_view key, const Settings& settings) {
  if (const Value* value = document.find(key)) {
    Value alone;
    alone.put(key, *value);
    settings.read(alone);
  }
}

std::string_view trim(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

}  // namespace

std::vector<std::string> agent_names() { return {"dqn", "maddpg", "ddpg", "td3", "sac"}; }

Settings declare_env(EnvSettings& env) {
  Settings list;
  list.nest("env", declare(env));
  return list;
}

Settings declare(RunConfig& config) {
  Settings list = declare_kind(config.agent);
  list.nest("", declare_env(config.env));
  list.nest("", declare(config.train));
  list.nest("", std::visit([](auto& settings) { return declare_agent(settings); }, config.agent));
  return list;
}

Value load_document(const std::string& preset_or_path) {
  const bool like_a_path = preset_or_path.find_first_of("./") != std::string::npos;
  std::error_code unreachable;
  if (like_a_path ||
      (!find_preset(preset_or_path) && std::filesystem::exists(preset_or_path, unreachable))) {
    return read_toml(preset_or_path);
  }
  const Preset preset = get_preset(preset_or_path);
  return parse_toml(preset.toml, fmt::format("preset {}", preset.name));
}

void override_setting(Value& document, std::string_view assignment, const std::string& flag) {
  const std::size_t equals = assignment.find('=');
  require(equals != std::string_view::npos && equals > 0, "{} takes key=value, not '{:.80}'", flag,
          assignment);
  require(equals <= 200, "{}: no key is as long as '{:.40}...'", flag, assignment);
  document.put(trim(assignment.substr(0, equals)),
               parse_toml_value(trim(assignment.substr(equals + 1)), flag));
}

RunConfig read_config(const Value& document) {
  RunConfig config;
  read_first(document, "agent", declare_kind(config.agent));
  config.env = read_env(document);
  declare(config).read(document);
  config.train.seed = std::visit([](const auto& settings) { return settings.seed; }, config.agent);
  config.train.notes["env"] = to_json(declare(config.env).write());
  return config;
}

std::string to_toml(RunConfig config) { return to_toml(declare(config).write()); }

EnvSettings read_env(const Value& document) {
  EnvSettings env;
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

std::unique_ptr<Agent> make_agent(const AgentSettings& settings, const Env& env) {
  return std::visit([&](const auto& chosen) { return make(chosen, env); }, settings);
}

}  // namespace qflint
