#pragma once

#include <cstdint>
#include <vector>

#include "kernels/buffer.h"
#include "nn/counters.h"
#include "replay/batch.h"
#include "replay/store.h"

namespace qflint {

/// Samples the slots of a batch, and maintains their priorities. It never reads a transition.
class SlotSampler {
 public:
  SlotSampler(kernels::Device& device, Store& store, const ReplaySettings& settings,
              std::int64_t seed, const Counters& counters);

  [[nodiscard]] bool prioritised() const { return settings_.sampler != Sampler::uniform; }

  /// Queues what must come between storing and sampling. Slots that have been filled get the
  /// largest priority so far, emptied ones get 0, and beta follows its schedule.
  void prepare();

  /// Appends the slots that the latest `prepare` found newly filled. It waits for the device, and
  /// is used only when first priorities are TD errors.
  void list_newcomers(std::vector<std::int32_t>& slots);

  /// Queues sampling the slots and computing their importance weights.
  void sample(const Drawn& drawn);

  /// Queues new priorities for the sampled slots, from their TD errors.
  void update_priorities(const Drawn& drawn);

  /// This waits for the device.
  [[nodiscard]] std::int64_t rejected_priorities() const;

  /// Only the leaves are saved, since a parent follows from its children.
  void visit(const Archive& archive, const SavedBooks& books);

  /// Call this after the store has been cleared.
  void clear();

 private:
  void rebuild_parents();

  kernels::Device& device_;
  Store& store_;
  ReplaySettings settings_;
  kernels::CountsView counts_;
  kernels::Draw draw_;
  kernels::PriorityTree tree_ = {};
  kernels::Buffer<float> nodes_;
  kernels::Buffer<kernels::TreeState> state_;
  kernels::Buffer<float> beta_;
  kernels::Buffer<std::int32_t> changes_;
  kernels::Buffer<std::uint32_t> changed_tickets_;
  kernels::Buffer<std::int32_t> change_count_;
  std::vector<std::uint32_t> tickets_on_host_;
};

}  // namespace qflint
