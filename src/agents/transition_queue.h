#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/observation_copy.h"

namespace qflint {

/// A single-producer, single-consumer ring buffer of transitions. Each thread writes one counter
/// and only reads the other, so neither waits or retries. Memory is allocated and touched up front.
class TransitionQueue {
 public:
  /// `text_bytes` is the maximum size of a text observation.
  TransitionQueue(std::size_t capacity, ObservationSpace observations, std::size_t text_bytes,
                  const ActionSpace& actions);

  /// For the producer: copies a validated transition, or returns false if the ring is full.
  bool push(const Transition& transition);

  /// For the consumer: the oldest transition, which is valid until `pop`, or null if there is none.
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
  // On separate cache lines, to avoid false sharing.
  alignas(64) std::atomic<std::int64_t> pushed_ = 0;
  alignas(64) std::atomic<std::int64_t> popped_ = 0;
};

}  // namespace qflint
