// Observations of several named parts, and their spaces.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "qflint/space.hpp"
#include "qflint/transition.hpp"

namespace qflint {

inline constexpr std::size_t max_parts = 256;
inline constexpr std::size_t max_part_name_bytes = 200;

/// For a space that has parts, or should have.
void check_parts(const ObservationSpace& space);

/// A part, as if it were all that was seen.
ObservationSpace space_of(const PartSpace& part, const ObservationSpace& whole);

bool is_image(const PartSpace& part);

/// Those that `inputs` name, in the space's own order; or with no names, all. "arm" also names
/// "arm.angle". `key` is the setting, for a refusal.
std::vector<PartSpace> choose_parts(const ObservationSpace& space,
                                    std::span<const std::string> inputs, std::string_view key);

/// The first of that name, or null.
const Observation* find_part(const Observation& observation, std::string_view name);

}  // namespace qflint
