// The replay store. Its contents are on the device, laid out as kernels/ops/replay_view.h says. The
// host keeps the books: which slots can be sampled, and which have just been overwritten.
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
#include "replay/journal.h"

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
  bool compact;         ///< Its frames are bytes that stand for floats.

  [[nodiscard]] std::size_t slots() const { return static_cast<std::size_t>(rings) * ring_size; }
};

/// An observation as it is stored.
struct Frame {
  std::span<const std::byte> bytes;
  std::span<const std::uint8_t> mask;
};

/// What followed an observation.
struct Outcome {
  std::span<const std::uint32_t> action;
  std::span<const float> rewards;
  std::span<const std::uint8_t> terminated;
};

class Store {
 public:
  Store(kernels::Device& device, const StoreShape& shape);

  /// Memory that each slot takes, on the device and the host together.
  static std::size_t slot_bytes(const StoreShape& shape);

  /// Starts an episode, and ends the ring's last one if it is still open.
  void begin_episode(int ring, Frame first);
  void add(int ring, const Outcome& outcome, Frame next);
  void end_episode(int ring);

  /// Queues all that has been added. Until then the device must not sample.
  void flush();

  /// For others' writes that can share that upload. Each has at most `journal_spare_bytes`.
  [[nodiscard]] Journal& journal() { return journal_; }
  static constexpr std::size_t journal_spare_bytes = 4096;

  /// Slots that have become usable or unusable since `forget_changes`, each once.
  [[nodiscard]] std::span<const std::int32_t> changes() const { return changes_; }
  void forget_changes();

  /// Transitions that can be sampled.
  [[nodiscard]] int size() const { return static_cast<int>(usable_.size()); }
  [[nodiscard]] bool is_usable(int slot) const { return books_[slot].position >= 0; }
  [[nodiscard]] bool has_changed(int slot) const { return books_[slot].changed; }
  [[nodiscard]] bool has_begun(int ring) const { return rings_[ring].newest >= 0; }

  /// Whether a whole episode was to be kept, and was longer than its ring.
  [[nodiscard]] bool was_outgrown() const { return outgrown_; }

  [[nodiscard]] const StoreShape& shape() const { return shape_; }
  [[nodiscard]] kernels::ReplayView view() const;
  [[nodiscard]] const std::int32_t* usable() const { return device_usable_.data(); }
  [[nodiscard]] const std::int32_t* usable_count() const { return device_usable_count_.data(); }

  /// Retires every slot, which counts as a change.
  void clear();

  /// It loads only into an empty store with no changes. `action_count` is 0 for real values.
  void visit(const Archive& archive, const Frames& frames, int action_count);

  /// An array on the device with a row for each slot: `width` elements in `bytes` bytes.
  struct SlotRows {
    void* data;
    std::string type;
    int width;
    std::size_t bytes;
    bool from_floats = false;  ///< They are bytes, which an earlier release saved as floats.
  };
  using SlotCheck = std::function<void(int first_slot, std::span<const std::byte> rows)>;

  /// Streams the rows of the slots that have been written, a megabyte at a time.
  void visit_slots(const Archive& archive, std::string_view name, const SlotRows& rows,
                   const SlotCheck& check) const;

 private:
  /// Times count the observations that a ring has been given, and never wrap.
  struct Ring {
    std::int64_t newest = -1;
    std::int64_t episode_start = 0;
    std::int64_t waiting = 0;  ///< The episode's first step whose window is not complete.
  };

  struct SlotBooks {
    std::int32_t position = -1;  ///< In `usable_`.
    std::uint8_t history = 0;    ///< Earlier frames that its stack needs.
    bool changed = false;
  };

  [[nodiscard]] int slot_at(int ring, std::int64_t time) const;
  void write_frame(int ring, Frame frame);
  void admit(int ring, std::int64_t time, std::int64_t ahead);
  void retire(int slot);
  void note_change(int slot);
  void write_oldest(int ring);

  void visit_rings(const Archive& archive);
  void visit_lists(const Archive& archive);
  [[nodiscard]] bool is_possible(int slot, const kernels::SlotInfo& info) const;
  [[nodiscard]] int filled(int ring) const;

  kernels::Device& device_;
  StoreShape shape_;
  std::vector<Ring> rings_;
  std::vector<SlotBooks> books_;
  std::vector<std::int32_t> usable_;
  std::vector<std::int32_t> changes_;
  std::uint32_t last_ticket_ = 0;
  int flushed_size_ = 0;
  bool outgrown_ = false;

  kernels::Buffer<std::byte> observations_;
  kernels::Buffer<std::uint32_t> actions_;
  kernels::Buffer<float> rewards_;
  kernels::Buffer<std::uint8_t> terminated_;
  kernels::Buffer<std::uint8_t> masks_;
  kernels::Buffer<kernels::SlotInfo> info_;
  kernels::Buffer<std::int32_t> oldest_;
  kernels::Buffer<std::int32_t> device_usable_;
  kernels::Buffer<std::int32_t> device_usable_count_;
  Journal journal_;
};

}  // namespace qflint
