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

/// What changes as a policy acts, behind both the C++ interface and the C one. Only its constructor
/// and destructor throw, allocate or lock. Its device is the CPU, so it reads and writes device
/// memory itself.
class PolicyContext {
 public:
  /// Takes all its memory, touches it, and runs once, so that the first action is like any other.
  PolicyContext(std::shared_ptr<Channel> channel, std::int64_t rows);

  /// One step of time for the first rows, with the latest weights.
  [[nodiscard]] bool see(std::span<const Observation> observations, Status& status);
  [[nodiscard]] bool reset(std::int64_t row, Status& status);

  /// Of the rows that were last seen, end to end: Q-values, or actions within their bounds.
  [[nodiscard]] std::span<const float> outputs() const { return {outputs_, seen_ * width_}; }
  [[nodiscard]] Action action(std::size_t row);

  /// Likewise, what the last layer made the Q-values of.
  [[nodiscard]] std::span<const float> distributions() const;

  /// Has a stochastic policy draw its actions from now on.
  [[nodiscard]] bool sample_from(std::uint64_t seed, Status& status);
  /// Where those draws stand. With nothing here, it is greedy.
  [[nodiscard]] std::optional<kernels::Random>& random() { return random_; }

  [[nodiscard]] std::span<std::byte> frames(int row) { return stacks_[row].writable_frames(); }
  [[nodiscard]] std::span<float> state(int row) {
    return std::span(states_).subspan(row * state_size(), state_size());
  }

  /// Values that each row gives.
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

  /// These two are in context_groups.cpp.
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
  std::vector<float> states_;  ///< Of a recurrent network, for each row.
  Pass pass_;
  std::vector<kernels::Matrix> results_;  ///< The Q-values, or each actor's output.
  std::vector<float> actions_;
  std::vector<std::pair<int, int>> group_states_;  ///< The columns that each would forget.
  float* outputs_ = nullptr;
  std::size_t seen_ = 0;
  std::optional<kernels::Random> random_;
};

}  // namespace qflint
