#pragma once

#include <cstdint>
#include <vector>

#include "kernels/buffer.h"
#include "qflint/space.hpp"

namespace qflint {

/// Runs a user's own hindsight reward function: the one part of a learn step that is on the host.
class GoalJudge {
 public:
  /// `pairs` is rows * (n_step + 1).
  GoalJudge(kernels::Device& device, const Goal& goal, std::size_t pairs, bool clip_rewards);

  /// Queues the listing of the pairs that a selection needs judged.
  void list_pairs(const kernels::Selection& selection);

  /// Waits for the pairs, calls the function once, and queues its verdicts' upload.
  void judge();

  [[nodiscard]] const float* rewards() const { return device_rewards_.data(); }
  [[nodiscard]] const std::uint8_t* successes() const { return device_successes_.data(); }

 private:
  kernels::Device& device_;
  Goal::Judge function_;
  bool clip_rewards_;
  std::vector<float> goals_;  ///< All the achieved goals, then all the desired ones.
  std::vector<float> rewards_;
  std::vector<std::uint8_t> successes_;
  kernels::Buffer<float> device_goals_;
  kernels::Buffer<float> device_rewards_;
  kernels::Buffer<std::uint8_t> device_successes_;
};

}  // namespace qflint
