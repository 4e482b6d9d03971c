// Checks of spaces, and of values against them.
#pragma once

#include <cstddef>
#include <string>

#include "qflint/space.hpp"
#include "qflint/transition.hpp"

namespace qflint {

inline constexpr std::size_t max_observation_size = std::size_t{1} << 24;
inline constexpr int max_action_count = 1 << 16;
inline constexpr int max_action_factors = 16;
inline constexpr int max_text_words = 4096;
inline constexpr std::size_t max_action_size = 4096;
inline constexpr std::size_t max_agents = 256;

const char* name(ElementType type);

/// The size of one stored element. An element of text is a token, which is as wide as a float.
constexpr std::size_t element_bytes(ElementType type) {
  return type == ElementType::uint8 ? 1 : sizeof(float);
}

inline std::size_t size_of(std::span<const int> shape) {
  std::size_t size = 1;
  for (const int extent : shape) size *= extent;
  return size;
}

void check(const ObservationSpace& space);
void check(const ActionSpace& space);

/// Checks each space, and that the two agree on the number of agents.
void check(const ObservationSpace& observations, const ActionSpace& actions);

inline int agent_count(const ActionSpace& space) {
  return space.agents.empty() ? 1 : static_cast<int>(space.agents.size());
}

/// The number of bytes in an action mask.
int mask_size(const ActionSpace& space);

/// Refuses the wrong type, size or shape, values that are not finite and text that is not UTF-8.
void check(const Observation& observation, const ObservationSpace& space);
void check(Action action, const ActionSpace& space);

/// A further check for training: if the space is float32, the observation must be one array and not
/// a list of parts.
void check_form(const Observation& observation, const ObservationSpace& space);

/// Refuses a mask of the wrong length, or with no legal action. An empty mask allows every action.
/// An episode's `last` observation needs no legal action.
void check_mask(const Observation& observation, const ActionSpace& space, bool last = false);

/// Checks a transition's observations, action, masks and rewards.
void check(const Transition& transition, const ObservationSpace& observations,
           const ActionSpace& actions);

bool has_text(const ObservationSpace& space);

/// The distinct words of a space's vocabulary, in token order. Empty if the space has no text.
std::string known_words(const ObservationSpace& space);

bool all_finite(std::span<const float> values);

}  // namespace qflint
