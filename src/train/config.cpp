#include "train/config.h"

#include <array>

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

/// In the order of AgentSettings.
constexpr std::array agent_names = {"dqn"};

std::unique_ptr<Agent> make(const DqnSettings& settings, const Env& env) {
  return std::make_unique<Dqn>(env.observation_space(), env.action_space(), settings);
}

template <std::size_t... index>
AgentSettings default_settings(std::size_t kind, std::index_sequence<index...> /*kinds*/) {
  return std::array{AgentSettings(std::in_place_index<index>)...}[kind];
}

/// Choosing another kind of agent resets its settings.
Settings declare_kind(AgentSettings& agent) {
  Settings list;
  list.add_choice(
      "agent", {agent_names.begin(), agent_names.end()}, "The algorithm.",
      [&agent] { return agent.index(); },
      [&agent](std::size_t kind) {
        if (kind != agent.index())
          agent = default_settings(kind, std::make_index_sequence<agent_names.size()>());
      });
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

Settings declare_env(EnvSettings& env) {
  Settings list;
  list.nest("env", declare(env));
  return list;
}

Settings declare(RunConfig& config) {
  Settings list = declare_kind(config.agent);
  list.nest("", declare_env(config.env));
  list.nest("", declare(config.train));
  list.nest("", std::visit([](auto& settings) { return declare(settings); }, config.agent));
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
  read_first(document, "env", declare_env(env));
  return env;
}

std::unique_ptr<Agent> make_agent(const AgentSettings& settings, const Env& env) {
  return std::visit([&](const auto& chosen) { return make(chosen, env); }, settings);
}

}  // namespace qflint
