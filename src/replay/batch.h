#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/buffer.h"
#include "nn/views.h"
#include "replay/store.h"

namespace qflint {

/// A sampler's outputs, and the feedback that updates their priorities. Each array is [count].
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

  /// The actions, if they are discrete.
  [[nodiscard]] const std::int32_t* choices() const {
    return reinterpret_cast<const std::int32_t*>(actions.data());
  }

  /// The sampler's view of the first `count` rows.
  [[nodiscard]] Drawn drawn(int count) const {
    return {count, slots.data(), weights.data(), tickets.data(), td_errors.data()};
  }

  /// For sequences, the weights that are 0 in rows that are not trained on. Otherwise null.
  [[nodiscard]] const float* step_weights() const {
    return unrolling.memory.flags != nullptr ? weights.data() : nullptr;
  }

  int rows;
  /// The leading rows that come from the replay buffer. The rest are demonstrations.
  int replayed;
  kernels::Buffer<std::int32_t> slots;
  kernels::Buffer<std::uint32_t> tickets;
  kernels::Buffer<float> weights;  ///< Importance weights; empty where they would all be 1.
  /// `observations` and `next_observations` as one batch of twice the rows. It is empty unless
  /// their layout allows that and the device is faster for it.
  kernels::Buffer<std::byte> both_observations;
  kernels::Buffer<std::byte> observations;
  kernels::Buffer<std::byte> next_observations;
  kernels::Buffer<std::uint32_t> actions;
  kernels::Buffer<float> returns;
  kernels::Buffer<float> discounts;
  kernels::Buffer<std::uint8_t> masks;
  kernels::Buffer<std::uint8_t> next_masks;
  kernels::Buffer<float> td_errors;  ///< Written by the algorithm, and turned into priorities.
  /// [rows][agents]: 0 for an absent agent, and otherwise 1. It is empty if no agent can be absent.
  kernels::Buffer<float> presence;
  Unrolling unrolling;       ///< How a recurrent network is unrolled over `observations`.
  Unrolling next_unrolling;  ///< The same for `next_observations`.

 private:
  kernels::Buffer<std::byte> half(kernels::Device& device, int index, std::size_t bytes) const {
    if (both_observations.size() == 0) return {device, bytes};
    return both_observations.part(index * bytes, bytes);
  }
};

}  // namespace qflint
