#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "qflint/transition.hpp"

namespace qflint {

/// An owning copy of an Observation, which is only a view, often of memory that the environment's
/// next step overwrites. It allocates only when it needs to grow.
class ObservationCopy {
 public:
  ObservationCopy() = default;

  /// Reserves room for any observation of the space whose texts have up to `text_bytes` each.
  ObservationCopy(const ObservationSpace& space, std::size_t text_bytes, std::size_t mask_size);

  /// Copies an observation and returns a view of the copy. Only the parts that the space names are
  /// kept. The space must outlive the view.
  Observation keep(const Observation& observation, const ObservationSpace& space);

  /// The inverse of `to_bytes`. The bytes may come from a file, so the result must be checked.
  Observation restore(std::string_view bytes, std::span<const std::uint8_t> mask,
                      const ObservationSpace& space);

 private:
  Observation keep_bytes(std::size_t index, ElementType type, std::span<const std::byte> bytes);

  std::vector<std::vector<float>> values_;  ///< One array per part, also for bytes and text.
  std::vector<Part> parts_;
  std::vector<std::uint8_t> mask_;
};

/// Serialises a checked observation. If it has parts, each is preceded by its length in 8 bytes.
std::string to_bytes(const Observation& observation, const ObservationSpace& space);

/// An upper bound on an observation's size, if each of its texts takes `text_bytes`.
std::size_t most_bytes(const ObservationSpace& space, std::size_t text_bytes);

/// The length in bytes of the observation's longest text, or 0 if it has none.
std::size_t longest_text(const Observation& observation, const ObservationSpace& space);

}  // namespace qflint
