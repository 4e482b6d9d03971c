#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "qflint/transition.hpp"

namespace qflint {

/// An Observation is a view, often into an environment that its next step overwrites. This keeps
/// what one shows. It allocates only to grow.
class ObservationCopy {
 public:
  ObservationCopy() = default;

  /// With room for any observation of the space whose texts have up to `text_bytes` each.
  ObservationCopy(const ObservationSpace& space, std::size_t text_bytes, std::size_t mask_size);

  /// Of an observation of parts, it keeps those that the space names. The space must outlive it.
  Observation keep(const Observation& observation, const ObservationSpace& space);

  /// Takes what `to_bytes` gave. It may have come from a file, so the result needs to be checked.
  Observation restore(std::string_view bytes, std::span<const std::uint8_t> mask,
                      const ObservationSpace& space);

 private:
  Observation keep_bytes(std::size_t index, ElementType type, std::span<const std::byte> bytes);

  std::vector<std::vector<float>> values_;  ///< For each part. They hold bytes and text too.
  std::vector<Part> parts_;
  std::vector<std::uint8_t> mask_;
};

/// A checked observation's values. Each part of several follows its length, in 8 bytes.
std::string to_bytes(const Observation& observation, const ObservationSpace& space);

/// What an observation may take, if each of its texts takes `text_bytes`.
std::size_t most_bytes(const ObservationSpace& space, std::size_t text_bytes);

/// The bytes of its longest text, or 0.
std::size_t longest_text(const Observation& observation, const ObservationSpace& space);

}  // namespace qflint
