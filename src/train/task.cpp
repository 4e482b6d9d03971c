#include "train/task.h"

#include <algorithm>

#include "core/require.h"
#include "core/text.h"
#include "envs/registry.h"
#include "io/json.h"

namespace qflint {
namespace {

/// Parses the note that holds the table [env]. A C++ program may have put any text in that note.
Task task_in_table(const std::string& json) {
  Task task;
  try {
    for (const auto& [key, value] : leaves({Value::Table{{"env", parse_json(json)}}})) {
      const auto* text = value.as<std::string>();
      const auto* real = value.as<double>();
      if (value.as<Value::Table>() != nullptr || key == "env.kwargs.render_mode") continue;
      task[key] = text != nullptr   ? *text
                  : real != nullptr ? fmt::to_string(*real)
                                    : to_string(value);
    }
  } catch (const InputError&) {
    return {};
  }
  if (!task.contains("env.name")) return {};
  if (std::string& name = task["env.name"]; name.find(':') == std::string::npos) name = fold(name);
  return task;
}

Task task_in_settings(const TrainSettings& settings) {
  const auto table = settings.notes.find("env");
  return table != settings.notes.end() ? task_in_table(table->second) : Task();
}

Task task_in_note(const std::string& json) {
  Task task;
  const Value table = parse_json(json);
  require(table.as<Value::Table>() != nullptr, "its task is no table");
  for (const auto& [key, value] : *table.as<Value::Table>()) {
    require(value.as<std::string>() != nullptr, "its task's {:.80} is no text", key);
    task[key] = *value.as<std::string>();
  }
  return task;
}

std::string value_in(const Task& task, const std::string& key) {
  for (const std::string& place : {key, "default " + key}) {
    if (task.contains(place)) return task.at(place);
  }
  return "nothing";
}

/// Fills in defaults. Settings added to a built-in task since it was saved default to its behaviour
/// at that time.
Task with_defaults(Task task) {
  EnvSettings env = {.name = value_in(task, "env.name")};
  if (std::ranges::count(env_names(), env.name) > 0)
    task.merge(task_in_table(to_json(declare(env).write())));
  return task;
}

}  // namespace

Task task_of(const Hosted* host, const TrainSettings& settings) {
  return host != nullptr ? host->task() : task_in_settings(settings);
}

std::string to_note(const Task& task) {
  Value::Table members;
  for (const auto& [key, value] : task) members.push_back({key, {value}});
  return to_json({members});
}

std::optional<Warning> compare_tasks(const Checkpoint& checkpoint, const Hosted* host,
                                     const TrainSettings& settings) {
  // The first release saved only the table [env].
  const std::optional<std::string> note = checkpoint.note(task_note_key);
  const Task before = with_defaults(note ? task_in_note(*note)
                                         : task_in_table(checkpoint.note("env").value_or("")));
  const Task now = with_defaults(note ? task_of(host, settings) : task_in_settings(settings));
  if (before.empty() || now.empty()) return {};

  const auto is_named = [](const Task& task) {
    return !value_in(task, "env.name").starts_with("python:");
  };
  std::vector<std::string> keys = {"env.name"};
  for (const Task* task : {&before, &now}) {
    for (const auto& [key, value] : *task) keys.push_back(key);
  }
  std::optional<Warning> doubt;
  for (const std::string& key : keys) {
    if (key.starts_with("default ") || value_in(before, key) == value_in(now, key)) continue;
    const bool moved = key == "env.name" && is_library({value_in(before, key)}) &&
                       is_library({value_in(now, key)});
    const bool certain = !key.starts_with("maybe ") && !moved;
    const std::string change =
        fmt::format("{:.80} = {:.200}, not {:.200}", certain || moved ? key : key.substr(6),
                    value_in(before, key), value_in(now, key));
    require(!certain || !is_named(before) || !is_named(now),
            "it has {}. A resumed run keeps its task, so train the new one in a folder of its own",
            change);
    if (doubt) continue;
    doubt = {"task_changed",
             fmt::format("the run that is resumed had {}. If that changes the task, its replay and "
                         "its best score are of the old one: train in a new folder",
                         change)};
  }
  return doubt;
}

}  // namespace qflint
