#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/status.h"
#include "kernels/buffer.h"
#include "nn/frame_stack.h"
#include "nn/pass.h"
#include "policy/channel.h"

namespace qflint {

/// The mutable state of a policy as it acts, behind both the C++ and the C interface. Only its
/// constructor and destructor throw, allocate or lock. Its device is the CPU, so it reads and
/// writes device memory directly.
class PolicyContext {
 public:
  /// Allocates and touches all its memory, and warms up, so that the first action is no slower.
  PolicyContext(std::shared_ptr<Channel> channel, std::int64_t rows);

  /// Advances the first rows by one time step: runs the latest weights on their observations.
  [[nodiscard]] bool see(std::span<const Observation> observations, Status& status);
  [[nodiscard]] bool reset(std::int64_t row, Status& status);

  /// The latest `see`'s results, row after row: Q-values, or actions within their bounds.
  [[nodiscard]] std::span<const float> outputs() const { return {outputs_, seen_ * width_}; }
  [[nodiscard]] Action action(std::size_t row);

  /// The input of the last layer for those rows: the logits or quantiles behind the Q-values.
  [[nodiscard]] std::span<const float> distributions() const;

  /// Makes a stochastic policy sample its actions in later calls.
  [[nodiscard]] bool sample_from(std::uint64_t seed, Status& status);
  /// The RNG state for sampling. If it is empty, the policy is greedy.
  [[nodiscard]] std::optional<kernels::Random>& random() { return random_; }

  [[nodiscard]] std::span<std::byte> frames(int row) { return stacks_[row].writable_frames(); }
  [[nodiscard]] std::span<float> state(int row) {
    return std::span(states_).subspan(row * state_size(), state_size());
  }

  /// The number of outputs per row.
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] int rows() const { return static_cast<int>(stacks_.size()); }
  [[nodiscard]] const PolicySettings& settings() const { return settings_; }
  [[nodiscard]] const Channel::Reader& reader() const { return reader_; }

 private:
  [[nodiscard]] std::size_t state_size() const { return states_.size() / stacks_.size(); }
  [[nodiscard]] int network_rows() const { return static_cast<int>(stacks_.size() * members_); }
  void use_current_weights();
  void feed(std::size_t row, const Observation& observation);
  bool forward(std::size_t observations);
  void bound_actions();
  [[nodiscard]] int choose(std::span<const float> values, float scale);
  [[nodiscard]] float bound(float unit, std::size_t value, std::size_t deviation);

  /// `feed_groups` and `act_for_groups` are in context_groups.cpp.
  void feed_groups(std::size_t row, const Observation& observation);
  void act_for_groups(std::size_t row, std::span<const std::uint8_t> mask);
  void forbid_choices(std::span<const Observation> observations);

  Channel::Reader reader_;
  const PolicySettings& settings_;
  std::size_t width_;
  std::unique_ptr<kernels::Device> device_;
  std::optional<Groups> groups_;
  std::size_t members_;  ///< The network's rows for each observation.
  Frames frames_;
  FrameMaker maker_;
  std::vector<FrameStack> stacks_;
  kernels::Buffer<std::byte> batch_;
  std::vector<float> states_;  ///< Each row's hidden state, for a recurrent network.
  Pass pass_;
  std::vector<kernels::Matrix> results_;  ///< The Q-values, or each actor's output.
  std::vector<float> actions_;
  std::vector<std::pair<int, int>> group_states_;  ///< Each group's columns of the hidden state.
  float* outputs_ = nullptr;
  std::size_t seen_ = 0;
  std::optional<kernels::Random> random_;
};

}  // namespace qflint
