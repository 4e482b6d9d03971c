#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/buffer.h"
#include "nn/views.h"
#include "replay/store.h"

namespace qflint {

/// What a sampler draws, and what it is told of that afterwards. Each is [count].
struct Drawn {
  int count;
  std::int32_t* slots;
  float* weights;
  const std::uint32_t* tickets;
  const float* td_errors;
};

/// A sampled batch in device memory. nn/frames.h lays out its observations, and
/// kernels/ops/gather.h gives the other shapes.
struct DeviceBatch {
  DeviceBatch(kernels::Device& device, const StoreShape& shape, const Frames& frames,
              std::size_t size, bool weighted)
      : rows(static_cast<int>(size)),
        replayed(rows),
        slots(device, size),
        tickets(device, size),
        weights(device, weighted ? size : 0),
        both_observations(device, device.wants_large_batches() && frames.is_one_array()
                                      ? frames.batch_bytes(2 * size)
                                      : 0),
        observations(half(device, 0, frames.batch_bytes(size))),
        next_observations(half(device, 1, observations.size())),
        actions(device, size * shape.action_size),
        returns(device, size * shape.agents),
        discounts(device, size * shape.agents),
        masks(device, size * shape.mask_size),
        next_masks(device, masks.size()),
        td_errors(device, size) {}

  /// The actions, where they are indices.
  [[nodiscard]] const std::int32_t* choices() const {
    return reinterpret_cast<const std::int32_t*>(actions.data());
  }

  /// Its first rows.
  [[nodiscard]] Drawn drawn(int count) const {
    return {count, slots.data(), weights.data(), tickets.data(), td_errors.data()};
  }

  /// The weights, if they are what leaves out rows that are no steps to learn from.
  [[nodiscard]] const float* step_weights() const {
    return unrolling.memory.flags != nullptr ? weights.data() : nullptr;
  }

  int rows;
  int replayed;  ///< The first rows. The rest are demonstrations.
  kernels::Buffer<std::int32_t> slots;
  kernels::Buffer<std::uint32_t> tickets;
  kernels::Buffer<float> weights;  ///< Importance weights; empty where they would all be 1.
  /// The next two as one batch of twice the rows; empty unless their layout allows that, and
  /// the device gains by it.
  kernels::Buffer<std::byte> both_observations;
  kernels::Buffer<std::byte> observations;
  kernels::Buffer<std::byte> next_observations;
  kernels::Buffer<std::uint32_t> actions;
  kernels::Buffer<float> returns;
  kernels::Buffer<float> discounts;
  kernels::Buffer<std::uint8_t> masks;
  kernels::Buffer<std::uint8_t> next_masks;
  kernels::Buffer<float> td_errors;  ///< The learner's answer, from which priorities are made.
  /// [rows][agents]: 0 for one that was absent, or else 1. It is empty if none can be.
  kernels::Buffer<float> presence;
  Unrolling unrolling;       ///< For a recurrent network, on the observations...
  Unrolling next_unrolling;  ///< ...and on the next ones.

 private:
  kernels::Buffer<std::byte> half(kernels::Device& device, int index, std::size_t bytes) const {
    if (both_observations.size() == 0) return {device, bytes};
    return both_observations.part(index * bytes, bytes);
  }
};

}  // namespace qflint
