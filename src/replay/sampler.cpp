#include "replay/sampler.h"

#include <algorithm>

#include "core/schedule.h"
#include "kernels/math/sum_tree.h"

namespace qflint {

SlotSampler::SlotSampler(kernels::Device& device, const Store& store,
                         const ReplaySettings& settings, kernels::Draw draw)
    : device_(device), store_(store), settings_(settings), draw_(draw) {
  if (!prioritised()) return;
  using Parent = kernels::PriorityTree::Parent;
  tree_ =
      kernels::lay_out_tree(settings.sampler == Sampler::proportional ? Parent::sum : Parent::max,
                            static_cast<int>(store.shape().slots()));
  nodes_ = {device, static_cast<std::size_t>(tree_.starts[tree_.levels])};
  state_ = {device, 1};
  device_beta_ = {device, 1};
  changed_slots_ = {device, 1024};
  tree_.nodes = nodes_.data();
  tree_.state = state_.data();
  state_.set({.largest = 1, .rejected = 0});
  device.reserve([&] {
    device.run(kernels::ResetPriorities{tree_, store.view().info, changed_slots_.data(),
                                        static_cast<int>(changed_slots_.size())});
  });
}

void SlotSampler::follow_schedule(const Counts& counts) {
  if (settings_.sampler != Sampler::proportional) return;
  const auto beta = static_cast<float>(value_at(settings_.beta, counts));
  if (beta != beta_) device_beta_.set(beta);
  beta_ = beta;
}

void SlotSampler::sample(DeviceBatch& batch) {
  std::int32_t* slots = batch.slots.data();
  if (settings_.sampler == Sampler::proportional) {
    device_.run(kernels::SampleProportional{tree_, draw_, device_beta_.data(), slots,
                                            batch.weights.data(), batch.rows});
    return;
  }
  // The nudge keeps floor(0.29 * 100) from coming out as 28.
  const int top = prioritised() ? static_cast<int>(settings_.top_share * batch.rows + 1e-9) : 0;
  if (top > 0) device_.run(kernels::SampleTop{tree_, slots, top});
  if (top < batch.rows) {
    device_.run(kernels::SampleUniform{draw_, store_.usable(), store_.usable_count(), slots + top,
                                       batch.rows - top});
  }
}

void SlotSampler::update_priorities(const DeviceBatch& batch, int rows) {
  if (!prioritised()) return;
  // A ranking is the same under any power.
  const float alpha =
      settings_.sampler == Sampler::proportional ? static_cast<float>(settings_.alpha) : 1;
  device_.run(kernels::UpdatePriorities{tree_, store_.view().info, batch.slots.data(),
                                        batch.tickets.data(), batch.td_errors.data(), rows, alpha});
}

void SlotSampler::reset_priorities(std::span<const std::int32_t> slots) {
  while (prioritised() && !slots.empty()) {
    const std::size_t count = std::min(slots.size(), changed_slots_.size());
    changed_slots_.upload(slots.first(count));
    device_.run(kernels::ResetPriorities{tree_, store_.view().info, changed_slots_.data(),
                                         static_cast<int>(count)});
    slots = slots.subspan(count);
  }
}

std::int64_t SlotSampler::rejected_priorities() const {
  return prioritised() ? state_.get().rejected : 0;
}

}  // namespace qflint
