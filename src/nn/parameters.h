#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "io/archive.h"
#include "kernels/buffer.h"
#include "nn/network.h"
#include "qflint/settings.hpp"

namespace qflint {

/// A network's parameters and optimiser on the device: a block of parameters, with matching blocks
/// for the grads, Adam's moments and the target network.
class Parameters {
 public:
  /// Device memory for the five blocks, and for the activations of `rows` examples.
  static double bytes_to_train(const Network& network, double rows) {
    return sizeof(float) *
           (5 * static_cast<double>(network.size()) + rows * network.activation_count());
  }

  /// `step` is the device's count of updates. The target, if there is one, starts as a copy.
  Parameters(kernels::Device& device, std::span<const float> initial,
             const OptimizerSettings& optimizer, const std::optional<TargetSettings>& target,
             const std::uint64_t* step);

  [[nodiscard]] const float* online() const { return online_.data(); }
  [[nodiscard]] const float* target() const { return target_.data(); }
  [[nodiscard]] float* gradients() const { return gradients_.data(); }

  [[nodiscard]] const OptimizerSettings& optimizer() const { return settings_; }

  /// Queues an update of the learning rate, if it decays, to its scheduled value `lag` steps ago.
  void follow_schedule(kernels::CountsView counts, std::int64_t lag = 0);

  /// Queues an optimiser step: the all-reduce of grads over any ranks, clipping, Adam, and the
  /// target network's update if that is counted in updates.
  void apply_gradients();
  /// Queues a Polyak update of the target. The optional `due_tau`, on the device, replaces `tau`.
  void update_target(float tau, const float* due_tau = nullptr);

  /// Keeps an exponential moving average of the online network: each update moves it by the
  /// fraction `share`.
  void keep_average(float share);
  /// The moving average if there is one, and otherwise the online network.
  [[nodiscard]] std::vector<float> average() const {
    return (average_.size() > 0 ? average_ : online_).to_vector();
  }

  /// Sets the online network and its copies.
  void assign(std::span<const float> block);
  [[nodiscard]] std::vector<float> download() const { return online_.to_vector(); }

  /// A hash of the online network and the target.
  [[nodiscard]] std::size_t fingerprint() const;

  /// Saves or loads every block but the grads, which each update recomputes. If `network` is null,
  /// each block is stored as one flat tensor.
  void visit(const Archive& archive, const Network* network);

 private:
  kernels::Device& device_;
  OptimizerSettings settings_;
  const std::uint64_t* step_;
  kernels::Buffer<float> online_;
  kernels::Buffer<float> target_;
  kernels::Buffer<float> average_;
  float average_share_ = 0;
  kernels::Buffer<float> gradients_;
  kernels::Buffer<float> first_moments_;
  kernels::Buffer<float> second_moments_;
  kernels::Buffer<float> gradient_scale_;
  kernels::Buffer<kernels::AdamControls> controls_;
};

}  // namespace qflint
