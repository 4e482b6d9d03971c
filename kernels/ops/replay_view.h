// The replay store as kernels see it: one ring of `ring_size` slots per environment, end to end.
//
// Slot t holds an observation and, once the environment has stepped, the action, reward and
// `terminated` that followed. The next observation is in slot t + 1 of the same ring, so each is
// kept once. An episode's final observation takes a slot that is never sampled.
#pragma once

#include <cstddef>
#include <cstdint>

namespace qflint::kernels {

/// In place of `terminated`, for an agent that took no part in a step.
inline constexpr std::uint8_t absent_agent = 2;

struct SlotInfo {
  /// 0 while the slot cannot be sampled. Otherwise it differs from the slot's earlier tickets,
  /// which keeps a late priority from landing on a newer transition.
  std::uint32_t ticket;
  std::int32_t age;    ///< Steps of the episode before this one.
  std::int32_t ahead;  ///< Steps from this one on that may be read: n, or fewer at an episode's
                       ///< end. With hindsight, all the rest of the episode. At least 1.
};

struct ReplayView {
  int ring_size;
  int frame_bytes;  ///< Of one observation. If a multiple of 4, observations are aligned to 4.
  int action_size;  ///< 32-bit words in an action: one index, or several floats.
  int agents;       ///< Rewards per step.
  int mask_size;    ///< 0 without masks.

  const std::byte* observations;   ///< [slots][frame_bytes]
  const std::uint32_t* actions;    ///< [slots][action_size]
  const float* rewards;            ///< [slots][agents]
  const std::uint8_t* terminated;  ///< [slots][agents]
  const std::uint8_t* masks;       ///< [slots][mask_size]: what is legal in the slot's observation.
  const SlotInfo* info;            ///< [slots]
  const std::int32_t* oldest;      ///< [rings]: the slot of each ring's oldest observation.
};

}  // namespace qflint::kernels
