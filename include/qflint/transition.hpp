#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "qflint/space.hpp"

namespace qflint {

struct Part;

/// A non-owning view of one observation: any contiguous range of floats or bytes, UTF-8 text, or
/// several of those as named parts.
class QFLINT_API Observation {
 public:
  static constexpr std::size_t max_dimensions = 4;

  Observation() = default;

  template <std::convertible_to<std::span<const float>> Range>
  Observation(const Range& values) : bytes_(std::as_bytes(std::span<const float>(values))) {}

  template <std::convertible_to<std::span<const std::uint8_t>> Range>
  Observation(const Range& values)
      : bytes_(std::as_bytes(std::span<const std::uint8_t>(values))), type_(ElementType::uint8) {}

  template <std::convertible_to<std::string_view> Text>
  Observation(const Text& text) : type_(ElementType::text) {
    const std::string_view view = text;
    bytes_ = std::as_bytes(std::span(view));
  }

  /// The parts may be in any order, and those that a space does not name are ignored.
  [[nodiscard]] static Observation of_parts(std::span<const Part> parts);

  /// The same view with one byte per action: nonzero where the action is legal.
  [[nodiscard]] Observation with_mask(std::span<const std::uint8_t> mask) const;

  /// The same view with a shape, so that the shape is checked and not just the size.
  [[nodiscard]] Observation with_shape(std::span<const int> shape) const;
  [[nodiscard]] Observation with_shape(std::initializer_list<int> shape) const;

  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
  /// Each of these four throws if the observation is of another type.
  [[nodiscard]] std::span<const float> floats() const;
  [[nodiscard]] std::span<const std::uint8_t> pixels() const;
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::span<const Part> parts() const;
  [[nodiscard]] std::span<const std::uint8_t> mask() const { return mask_; }
  [[nodiscard]] std::span<const int> shape() const { return {shape_.data(), dimensions_}; }

 private:
  std::span<const std::byte> bytes_;
  ElementType type_ = ElementType::float32;
  std::span<const std::uint8_t> mask_;
  std::array<int, max_dimensions> shape_{};
  std::size_t dimensions_ = 0;
};

struct Part {
  std::string_view name;
  Observation value;
};

/// A discrete action in `index`, or a view of a continuous action in `values`.
struct Action {
  Action(int choice = 0) : index(choice) {}

  template <std::convertible_to<std::span<const float>> Range>
  Action(const Range& range) : values(range) {}

  int index = 0;
  std::span<const float> values;
};

/// One step of one environment.
struct Transition {
  /// A value of `terminations`: the agent took no part in this step, so it learns nothing from it.
  static constexpr std::uint8_t absent = 128;

  Observation observation;
  Action action;
  float reward = 0;
  Observation next_observation;  ///< At an episode's end its final observation, not the next reset.
  bool terminated = false;       ///< A terminal state was reached, so nothing is bootstrapped.
  bool truncated = false;        ///< The episode was cut short, as by a time limit.
  /// Multi-agent, optional: each agent's reward, in place of `reward`.
  std::span<const float> rewards = {};
  /// Multi-agent, optional: whether each agent has terminated, though the episode may continue.
  std::span<const std::uint8_t> terminations = {};
  /// The environment took no step, as when a vector environment uses a step to reset. An agent's
  /// `step` then ignores the other fields.
  bool skipped = false;
  /// Starts a new episode, even if `observation` equals the last transition's `next_observation`.
  bool starts_episode = false;
};

}  // namespace qflint
