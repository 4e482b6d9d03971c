// A description of a run's task, which its checkpoint stores so that a resume can tell whether the
// task has changed.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "agents/checkpoint.h"
#include "envs/hosted_env.h"
#include "qflint/train.hpp"

namespace qflint {

/// Keys such as "env.name" and "env.kwargs.g", with their values as text. A key that starts with
/// "default " gives the value of a key that is absent. A key that starts with "maybe " may not
/// affect the task, and the same goes for every key of an environment named "python:CLASS". The map
/// is empty for a C++ environment, about which nothing is known.
using Task = std::map<std::string, std::string>;

inline constexpr const char* task_note_key = "qflint.task";

Task task_of(const Hosted* host, const TrainSettings& settings);
std::string to_note(const Task& task);

/// Refuses a task that differs from the checkpoint's, and warns of one that might differ.
std::optional<Warning> compare_tasks(const Checkpoint& checkpoint, const Hosted* host,
                                     const TrainSettings& settings);

}  // namespace qflint
