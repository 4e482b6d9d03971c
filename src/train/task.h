// What a run trains on, in words that its checkpoint keeps, so that a resume can tell whether that
// is still the same.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "agents/checkpoint.h"
#include "envs/hosted_env.h"
#include "qflint/train.hpp"

namespace qflint {

/// Such as "env.name" and "env.kwargs.g", with their values as text. A key that starts with
/// "default " gives the value that one has if it is absent. A key that starts with "maybe " may
/// have no bearing on the task, and nor may any key of an environment that is named "python:CLASS".
/// It is empty for a C++ environment, of which nothing is known.
using Task = std::map<std::string, std::string>;

inline constexpr const char* task_note_key = "qflint.task";

Task task_of(const Hosted* host, const TrainSettings& settings);
std::string to_note(const Task& task);

/// Refuses a task that is not the checkpoint's, and warns of one that may not be.
std::optional<Warning> compare_tasks(const Checkpoint& checkpoint, const Hosted* host,
                                     const TrainSettings& settings);

}  // namespace qflint
