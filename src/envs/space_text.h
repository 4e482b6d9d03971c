// Spaces in TOML, which is how the C interfaces take them.
#pragma once

#include <string_view>

#include "qflint/space.hpp"

namespace qflint {

struct SpacePair {
  ObservationSpace observations;
  ActionSpace actions;
};

/// Parses TOML such as "shape = [4]" and "count = 2". The keys are the members of the two structs.
/// A goal whose match is custom takes `judge`, and is refused if there is none.
SpacePair parse_spaces(std::string_view observations, std::string_view actions,
                       const Goal::Judge& judge = {});

}  // namespace qflint
