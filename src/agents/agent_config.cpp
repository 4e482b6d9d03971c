#include "agents/agent_config.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "agents/declare.h"
#include "agents/registry.h"
#include "core/declarations.h"
#include "core/goal_settings.h"
#include "core/require.h"
#include "core/space.h"

namespace qflint {
namespace {

std::size_t kind_of(const AgentSettings& agent) {
  return &algorithm_of(agent) - algorithms().data();
}

/// An AgentConfig, held in types that can be declared as settings.
struct StoredConfig {
  explicit StoredConfig(AgentConfig given)
      : config(std::move(given)), goal(config.observations.goal) {}

  [[nodiscard]] Settings declared() {
    Settings list = declare_kind(config.settings);
    list.nest("observation", declare(config.observations));
    list.add("observation.compact", config.observations.compact, "");
    list.nest("action", declare(config.actions));
    list.nest("goal", goal.declared());
    list.nest("", declare_agent(config.settings));
    return list;
  }

  AgentConfig config;
  GoalSettings goal;
};

/// Each dotted key with its value, in order.
Value::Table flat_description(AgentConfig config) {
  if (config.sharing) config.settings = config.sharing->whole;
  config.observations.vocabulary = known_words(config.observations);
  StoredConfig stored(std::move(config));
  ComputeSettings compute;
  const Value of_the_device = declare(compute).write();
  const Settings list = stored.declared();
  Value::Table members;
  for (const Setting& entry : list.entries()) {
    if (of_the_device.find(entry.key) == nullptr) members.push_back({entry.key, entry.get()});
  }
  return members;
}

}  // namespace

std::vector<std::string> agent_names() {
  std::vector<std::string> names;
  for (const AlgorithmEntry& entry : algorithms()) names.emplace_back(entry.name);
  return names;
}

std::string agent_name(const AgentSettings& agent) { return algorithm_of(agent).name; }

Settings declare_kind(AgentSettings& agent) {
  const auto set = [&agent](std::size_t kind) {
    if (kind != kind_of(agent)) agent = algorithms()[kind].defaults;
  };
  Settings list;
  list.add_choice(
      "agent", agent_names(), "The algorithm.", [&agent] { return kind_of(agent); }, set);
  return list;
}

Settings declare_agent(AgentSettings& agent) {
  return std::visit([](auto& settings) { return declare(settings); }, agent);
}

std::unique_ptr<Agent> make_agent(const AgentConfig& config) {
  return algorithm_of(config.settings).front(config);
}

Value describe(const AgentConfig& config) {
  Value description;
  for (const auto& [key, value] : flat_description(config)) {
    const auto* number = value.as<double>();
    description.put(key,
                    number != nullptr && std::isinf(*number) ? Value{to_string(value)} : value);
  }
  return description;
}

AgentConfig read_agent_config(Value description) {
  StoredConfig stored(AgentConfig{});
  const Value* kind = description.find("agent");
  require(kind != nullptr, "it does not say which agent it holds");
  declare_kind(stored.config.settings).read({Value::Table{{"agent", *kind}}});

  const Settings list = stored.declared();
  for (const Setting& entry : list.entries()) {
    const Value* value = description.find(entry.key);
    const std::string* text = value != nullptr ? value->as<std::string>() : nullptr;
    if (text != nullptr && entry.get().as<double>() != nullptr &&
        (*text == "inf" || *text == "-inf")) {
      constexpr double infinity = std::numeric_limits<double>::infinity();
      description.put(entry.key, {*text == "inf" ? infinity : -infinity});
    }
  }
  list.read(description);
  stored.config.observations.goal = stored.goal.goal();
  return stored.config;
}

std::vector<Difference> differences(const AgentConfig& before, const AgentConfig& now) {
  if (kind_of(before.settings) != kind_of(now.settings)) {
    return {{"agent", agent_name(before.settings), agent_name(now.settings)}};
  }
  AgentConfig earlier = before;
  earlier.observations.compact = now.observations.compact;  // It changes only how they are stored.
  // The first release did not treat 4-D observations as images, so it left them channels-last.
  if (now.observations.shape.size() == 4 && before.observations.channels == Channels::last) {
    earlier.observations.channels = now.observations.channels;
  }
  // It also did not record the factors of a discrete action that had more than four.
  if (now.actions.factors.size() > 4 && before.actions.factors.empty()) {
    earlier.actions.factors = now.actions.factors;
  }
  if (before.observations.names.empty()) earlier.observations.names = now.observations.names;
  const Value::Table old_values = flat_description(earlier);
  const Value::Table new_values = flat_description(now);
  std::vector<Difference> found;
  for (std::size_t i = 0; i < old_values.size(); ++i) {
    Difference pair = {old_values[i].key, to_string(old_values[i].value),
                       to_string(new_values[i].value)};
    if (pair.before != pair.now) found.push_back(std::move(pair));
  }
  return found;
}

}  // namespace qflint
