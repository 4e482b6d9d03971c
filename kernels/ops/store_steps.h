// Writing into the replay buffer, and the bookkeeping of which slots can be sampled.
//
// A slot becomes usable when its n-step window is complete, or with `whole_episodes` its episode.
// It is retired when a frame that its stack needs is overwritten. Usable slots are kept in dense
// lists, so that a uniform draw is never rejected: a new one goes at the end, and the last takes
// the place of one that is retired.
//
// That order decides what is sampled, so each list has one writer, which handles its rings in turn.
// There is one list per few rings, so that a GPU has many lists to work on in parallel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/ops/replay_view.h"
#include "kernels/ops/step_batch.h"

namespace qflint::kernels {

inline constexpr int rings_in_a_list = 8;

/// One environment's ring. Times count the observations that have been added to it, and never wrap.
struct Ring {
  std::int64_t newest;  ///< The time of the newest observation; -1 at first.
  std::int64_t episode_start;
  std::int64_t waiting;  ///< The episode's first step that has not been made usable.
  std::int64_t head;     ///< `newest` modulo the ring's size.
};

struct SlotList {
  std::int32_t size;
  std::int32_t start;  ///< The total size of the lists before it, as of the latest CountSlots.
  /// How many slots have become usable or unusable since the latest TakeChanges.
  std::int32_t changes;
  std::int32_t outgrown;  ///< Set to 1 if, with `whole_episodes`, an episode outgrew its ring.
};

/// The bookkeeping arrays. A list's entries in `usable` and `changes` start at its first slot.
struct ReplayBooks {
  int ring_count;
  int ring_size;
  int stack;
  int n_step;
  bool whole_episodes;

  Ring* rings;
  std::int32_t* oldest;  ///< [rings], maintained only with `whole_episodes`.
  SlotList* lists;
  SlotInfo* info;  ///< The rest are [slots].
  std::int32_t* usable;
  std::int32_t* positions;  ///< Each usable slot's position in its list.
  std::int32_t* changes;    ///< These two are null without prioritised replay.
  std::uint8_t* changed;

  [[nodiscard]] QFLINT_HOST_DEVICE int list_count() const {
    return (ring_count - 1) / rings_in_a_list + 1;
  }
  [[nodiscard]] QFLINT_HOST_DEVICE std::ptrdiff_t first_slot_of(int list) const {
    return std::ptrdiff_t{list} * rings_in_a_list * ring_size;
  }
};

/// A step that starts an episode ends the ring's previous episode, and takes two slots.
struct StoreSteps {
  static constexpr const char* name = "store_steps";

  StepBatch steps;
  ReplayBooks books;
  int frame_bytes;  ///< The rest are as in ReplayView.
  int action_size;
  int agents;
  int mask_size;
  std::byte* observations;
  std::uint32_t* actions;
  float* rewards;
  std::uint8_t* terminated;
  std::uint8_t* masks;
  bool clip_rewards;  ///< To [-1, 1].
};

/// Writes each list's `start`, a prefix sum of the sizes. It is not needed for a single list.
struct CountSlots {
  static constexpr const char* name = "count_slots";

  SlotList* lists;
  int count;
};

/// Moves every list's changed slots into `slots`, in order.
struct TakeChanges {
  static constexpr const char* name = "take_changes";

  ReplayBooks books;
  std::int32_t* slots;
  std::uint32_t* tickets;  ///< Optional: the ticket of each of those slots.
  std::int32_t* count;
};

}  // namespace qflint::kernels
