// The replay buffer's storage. Its contents and its bookkeeping ("books") are on the device, laid
// out as in kernels/ops/replay_view.h and kernels/ops/store_steps.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/archive.h"
#include "kernels/buffer.h"
#include "nn/frames.h"

namespace qflint {

struct StoreShape {
  int rings;
  int ring_size;
  int frame_bytes;
  int action_size;
  int agents;
  int mask_size;
  int stack;
  int n_step;
  bool whole_episodes;  ///< Nothing is sampled until its episode has ended, as hindsight needs.
  bool compact;         ///< Frames of floats are stored as one byte per value.
  bool clip_rewards;
  bool notes_changes;              ///< Whether changed slots are listed, for priorities.
  bool unclipped_actions = false;  ///< Whether actions may lie outside [-1, 1].

  /// The shape of a plain one-step store, with no priorities, hindsight or reward clipping.
  static StoreShape of(const ObservationSpace& observations, const ActionSpace& actions,
                       const Frames& frames, int rings, int ring_size, bool may_be_compact = true);

  [[nodiscard]] std::size_t slots() const { return static_cast<std::size_t>(rings) * ring_size; }
};

/// The host's copy of a store's bookkeeping, as a checkpoint has it.
struct SavedBooks {
  /// An array on the device with a row for each slot: `width` elements in `bytes` bytes.
  struct SlotRows {
    void* data;
    std::string type;
    int width;
    std::size_t bytes;
    bool from_floats = false;  ///< The rows are bytes, but an earlier release saved floats.
  };
  using SlotCheck = std::function<void(int first_slot, std::span<const std::byte> rows)>;

  /// Streams the rows of the slots that have been written, a megabyte at a time.
  void visit_slots(const Archive& archive, std::string_view name, const SlotRows& rows,
                   const SlotCheck& check) const;

  [[nodiscard]] int filled(int ring) const;
  [[nodiscard]] bool is_possible(int slot, const kernels::SlotInfo& info) const;

  kernels::Device* device;
  StoreShape shape;
  std::vector<kernels::Ring> rings;
  std::vector<bool> usable;  ///< These two have an entry for each slot.
  std::vector<bool> changed;
};

class Store {
 public:
  Store(kernels::Device& device, const StoreShape& shape);

  /// The bytes that each slot takes.
  static std::size_t slot_bytes(const StoreShape& shape);

  /// These two queue their work. `count_slots` must run between `add` and uniform sampling.
  void add(const kernels::StepBatch& steps);
  void count_slots();

  struct Totals {
    int size = 0;  ///< Transitions that can be sampled.
    /// Whether, with `whole_episodes`, an episode has been longer than its ring.
    bool outgrown = false;
  };
  /// It waits for the device.
  [[nodiscard]] Totals totals();

  [[nodiscard]] const StoreShape& shape() const { return shape_; }
  [[nodiscard]] kernels::ReplayView view() const;
  [[nodiscard]] kernels::ReplayBooks books() const;

  [[nodiscard]] float* real_actions() const { return reinterpret_cast<float*>(actions_.data()); }

  void clear();

  /// These two are for a store of one ring that has never wrapped around. They wait for the device.
  [[nodiscard]] std::int64_t written() const { return rings_.get().newest + 1; }
  void copy_ring(const Store& smaller);

  /// Loading needs an empty store. `action_count` is 0 for continuous actions.
  SavedBooks visit(const Archive& archive, const Frames& frames, int action_count);

 private:
  void put_rings(std::vector<kernels::Ring> rings);
  void visit_rings(const Archive& archive, SavedBooks& saved);
  void visit_lists(const Archive& archive, SavedBooks& saved);

  kernels::Device& device_;
  StoreShape shape_;
  kernels::Buffer<std::byte> observations_;
  kernels::Buffer<std::uint32_t> actions_;
  kernels::Buffer<float> rewards_;
  kernels::Buffer<std::uint8_t> terminated_;
  kernels::Buffer<std::uint8_t> masks_;
  kernels::Buffer<kernels::SlotInfo> info_;
  kernels::Buffer<std::int32_t> usable_;
  kernels::Buffer<std::int32_t> positions_;
  kernels::Buffer<std::int32_t> changes_;
  kernels::Buffer<std::uint8_t> changed_;
  kernels::Buffer<kernels::Ring> rings_;
  kernels::Buffer<std::int32_t> oldest_;
  kernels::Buffer<kernels::SlotList> lists_;
  std::vector<kernels::SlotList> lists_on_host_;
};

}  // namespace qflint
