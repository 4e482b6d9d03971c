// A Learner's warnings. docs/warnings.md lists them all.
#include <fmt/core.h>

#include "agents/learner.h"

namespace qflint {

std::vector<Warning> Learner::noticed() const {
  std::vector<Warning> found = experience_.warnings();
  const std::optional<int> rival = rivalry_.rival();
  if (rival && cure_for_rivals() != nullptr) {
    found.push_back(
        {"rivals", fmt::format("the reward of agent {} tends to rise when the others' "
                               "falls, but they all learn from the mean, so it will not "
                               "learn to play for itself. {}",
                               *rival, cure_for_rivals())});
  }
  return found;
}

std::vector<Warning> Learner::examine(const Counts& start) {
  std::vector<Warning> found = noticed();
  if (counts_.updates == start.updates && counts_.steps > start.steps) {
    found.push_back({"no_updates", fmt::format("nothing was learnt in {} steps: {}",
                                               counts_.steps - start.steps, why_no_update())});
  }
  if (has_batch_) examine_networks(found);
  return found;
}

std::string Learner::why_no_update() const {
  const ExperienceSettings& experience = settings_.experience;
  const std::int64_t first = replay_start_ + settings_.learning_starts;
  if (counts_.steps < first) {
    return fmt::format(
        "learning_starts holds back the first update until step {}. Lower it, or "
        "raise steps",
        first);
  }
  if (experience_.size() > experience.batch_size) {
    return fmt::format("learn_every is {}. Lower it, or raise steps", settings_.learn_every);
  }
  return fmt::format(
      "an update needs more than a batch_size of {}, and the replay has {} transitions ready. {}",
      experience.batch_size, experience_.size(),
      experience.replay.hindsight == Hindsight::none
          ? "Raise steps or replay.capacity, or lower batch_size"
          : "With hindsight that takes episodes which have ended and fit in replay.capacity: "
            "raise that or steps, or give the task a time limit");
}

void Learner::examine_rate(const OptimizerSettings& optimizer, const char* key,
                           std::vector<Warning>& found) const {
  const std::int64_t end = optimizer.decay_steps;
  if (end == 0 || optimizer.final_learning_rate > 0) return;
  if (counts_.steps <= end + end / 10 + environments()) return;
  found.push_back(
      {"zero_learning_rate", fmt::format("the learning rate has been 0 since step {} of {}. Raise "
                                         "{key}.decay_steps or {key}.final_learning_rate",
                                         end, counts_.steps, fmt::arg("key", key))});
}

}  // namespace qflint
