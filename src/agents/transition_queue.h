#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/observation_copy.h"

namespace qflint {

/// A ring of transitions from one thread to another. Each end owns one counter and only reads the
/// other, so neither ever waits or retries. All the memory is taken, and touched, at the start.
class TransitionQueue {
 public:
  /// `text_bytes` is the most that a text may take.
  TransitionQueue(std::size_t capacity, ObservationSpace observations, std::size_t text_bytes,
                  const ActionSpace& actions);

  /// For the producer: copies a checked transition, unless the ring is full.
  bool push(const Transition& transition);

  /// For the consumer: the oldest transition, which is valid until `pop`.
  [[nodiscard]] const Transition* front() const;
  void pop();

  [[nodiscard]] std::int64_t pushed() const { return pushed_.load(std::memory_order_acquire); }
  [[nodiscard]] std::int64_t popped() const { return popped_.load(std::memory_order_acquire); }

 private:
  struct Slot {
    ObservationCopy observation;
    ObservationCopy next_observation;
    std::vector<float> action;
    std::vector<float> rewards;
    std::vector<std::uint8_t> terminations;
    Transition view = {};
  };

  ObservationSpace observations_;
  std::vector<Slot> slots_;
  // On cache lines of their own, so that writing one does not evict the other.
  alignas(64) std::atomic<std::int64_t> pushed_ = 0;
  alignas(64) std::atomic<std::int64_t> popped_ = 0;
};

}  // namespace qflint
