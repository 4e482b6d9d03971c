#pragma once

#include <cstdint>
#include <vector>

#include "kernels/buffer.h"
#include "kernels/math/window.h"
#include "qflint/space.hpp"
#include "replay/reward_audit.h"

namespace qflint {

/// Runs a user's hindsight reward function, which is the one part of an update on the host.
class GoalJudge {
 public:
  /// `pairs` is rows * (n_step + 1).
  GoalJudge(kernels::Device& device, const Goal& goal, std::size_t pairs, bool clip_rewards);

  /// Queues gathering the (achieved, desired) goal pairs whose rewards a selection needs.
  void list_pairs(const kernels::Selection& selection);

  /// Adds a real step to the next batch, if there is room, so that its reward can be audited.
  void submit(kernels::GoalPair pair, float paid);

  /// Waits for the pairs, calls the function once, and queues the upload of its results.
  void judge(RewardAudit& audit);

  [[nodiscard]] const float* rewards() const { return device_rewards_.data(); }
  [[nodiscard]] const std::uint8_t* successes() const { return device_successes_.data(); }

 private:
  static constexpr std::size_t most_real_steps = 8;

  kernels::Device& device_;
  Goal::Judge function_;
  bool clip_rewards_;
  std::size_t pairs_;
  std::size_t goal_size_;
  std::vector<float> paid_;   ///< The real steps' rewards. Their pairs follow the batch's.
  std::vector<float> goals_;  ///< All the achieved goals, then all the desired ones.
  std::vector<float> rewards_;
  std::vector<std::uint8_t> successes_;
  kernels::Buffer<float> device_goals_;
  kernels::Buffer<float> device_rewards_;
  kernels::Buffer<std::uint8_t> device_successes_;
};

}  // namespace qflint
