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

/// Validates the parts of a space that has them, or whose type says that it should.
void check_parts(const ObservationSpace& space);

/// The space of one part, as if it were the whole observation.
ObservationSpace space_of(const PartSpace& part, const ObservationSpace& whole);

bool is_image(const PartSpace& part);

/// The parts that `inputs` names, in the space's order, or all of them if `inputs` is empty. "arm"
/// also selects "arm.angle". `key` is the setting's name, for error messages.
std::vector<PartSpace> choose_parts(const ObservationSpace& space,
                                    std::span<const std::string> inputs, std::string_view key);

/// The first part with that name, or null.
const Observation* find_part(const Observation& observation, std::string_view name);

}  // namespace qflint
