// The replay buffer as kernels see it: a ring of `ring_size` slots per environment, end to end.
//
// Slot t holds an observation and, once the environment has stepped, the action, reward and
// `terminated` that followed. The next observation is in slot t + 1 of the same ring, so each is
// kept once. An episode's final observation takes a slot that is never sampled.
#pragma once

#include <cstddef>
#include <cstdint>

namespace qflint::kernels {

/// The value of `terminated` for an agent that took no part in a step.
inline constexpr std::uint8_t absent_agent = 2;

struct SlotInfo {
  /// A generation number, which is 0 while the slot cannot be sampled. Otherwise it differs from
  /// the slot's earlier tickets, so that a stale priority update cannot land on a newer transition.
  std::uint32_t ticket;
  std::int32_t age;  ///< Steps of the episode before this one.
  /// How many steps from this one on may be read: n_step, or fewer at an episode's end. With
  /// hindsight, all the rest of the episode. At least 1.
  std::int32_t ahead;
};

struct ReplayView {
  int ring_size;
  int frame_bytes;  ///< Bytes per observation. If a multiple of 4, observations are aligned to 4.
  int action_size;  ///< 32-bit words in an action: one index, or several floats.
  int agents;       ///< Rewards per step.
  int mask_size;    ///< 0 without masks.

  const std::byte* observations;   ///< [slots][frame_bytes]
  const std::uint32_t* actions;    ///< [slots][action_size]
  const float* rewards;            ///< [slots][agents]
  const std::uint8_t* terminated;  ///< [slots][agents]
  const std::uint8_t* masks;       ///< [slots][mask_size]: the legal actions at that observation.
  const SlotInfo* info;            ///< [slots]
  const std::int32_t* oldest;      ///< [rings]: the slot of each ring's oldest observation.
};

}  // namespace qflint::kernels
