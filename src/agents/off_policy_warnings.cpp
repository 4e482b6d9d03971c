// The warnings of an off-policy loop. docs/warnings.md lists them all.
#include <fmt/core.h>

#include "agents/off_policy_loop.h"

namespace qflint {

void OffPolicyLoop::examine(const Counts& start, std::vector<Warning>& found) {
  (void)buffer_.size();
  for (const Warning& warning : noticed()) found.push_back(warning);
  if (counts_.updates == start.updates && counts_.steps > start.steps) {
    found.push_back({"no_updates", fmt::format("nothing was learnt in {} steps: {}",
                                               counts_.steps - start.steps, why_no_update())});
  }
  if (!has_batch_) return;
  if (cadence_.demonstrations.cloning > 0 && buffer_.batch().replayed == buffer_.batch().rows) {
    found.push_back({"nothing_to_clone",
                     "demonstrations.cloning is set, but the batches hold no demonstrations. Call "
                     "add_demonstrations, with a demonstrations.share above 0"});
  }
  examine_rates(*algorithm_, counts_.steps, shape().rings, found);
  algorithm_->examine(found);
}

std::string OffPolicyLoop::why_no_update() {
  const BufferSettings& settings = cadence_.buffer;
  const std::int64_t first = replay_start_ + cadence_.learning_starts;
  if (counts_.steps < first) {
    return fmt::format(
        "learning_starts holds back the first update until step {}. Lower it, or "
        "raise steps",
        first);
  }
  if (buffer_.size() > settings.batch_size) {
    return fmt::format("learn_every is {}. Lower it, or raise steps", cadence_.learn_every);
  }
  return fmt::format(
      "an update needs more than a batch_size of {}, and the replay has {} transitions ready. {}",
      settings.batch_size, buffer_.size(),
      settings.replay.hindsight == Hindsight::none
          ? "Raise steps or replay.capacity, or lower batch_size"
          : "With hindsight that takes episodes which have ended and fit in replay.capacity: "
            "raise that or steps, or give the task a time limit");
}

}  // namespace qflint
