#pragma once

#include <algorithm>
#include <cfloat>
#include <optional>

#include "core/setting.h"
#include "core/space.h"

namespace qflint {

/// A Goal, held in the types that Settings can bind to. A size of 0 means that there is no goal.
class GoalSettings {
 public:
  GoalSettings() = default;
  explicit GoalSettings(const std::optional<Goal>& goal) : goal_(goal.value_or(Goal{})) {}

  [[nodiscard]] Settings declared() {
    constexpr Range position = {0, max_observation_size};
    Settings list;
    list.add("size", goal_.size, position, "");
    list.add("achieved", goal_.achieved, position, "");
    list.add("desired", goal_.desired, position, "");
    list.add_choice("match", goal_.match, {"exact", "distance", "custom"}, "");
    list.add("threshold", threshold_, {0, FLT_MAX}, "");
    list.add("success_reward", success_reward_, {-FLT_MAX, FLT_MAX}, "");
    list.add("failure_reward", failure_reward_, {-FLT_MAX, FLT_MAX}, "");
    list.add("success_terminates", goal_.success_terminates, "");
    return list;
  }

  [[nodiscard]] std::optional<Goal> goal() const {
    if (goal_.size == 0) return {};
    Goal goal = goal_;
    goal.threshold = static_cast<float>(threshold_);
    goal.success_reward = static_cast<float>(success_reward_);
    goal.failure_reward = static_cast<float>(failure_reward_);
    return goal;
  }

 private:
  Goal goal_ = {};
  double threshold_ = std::min(goal_.threshold, FLT_MAX);
  double success_reward_ = goal_.success_reward;
  double failure_reward_ = goal_.failure_reward;
};

}  // namespace qflint
