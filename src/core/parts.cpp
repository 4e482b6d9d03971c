#include "core/parts.h"

#include <algorithm>

#include "core/require.h"
#include "core/space.h"
#include "core/text.h"
#include "core/tokeniser.h"

namespace qflint {
namespace {

void check_part(const PartSpace& part, const ObservationSpace& space) {
  check_utf8(part.name, "its name");
  require(part.name.size() <= max_part_name_bytes && part.name.find('\0') == std::string::npos,
          "a name has at most {} bytes, and none of them zero", max_part_name_bytes);
  require(std::ranges::count(space.parts, part.name, &PartSpace::name) == 1,
          "another has the same name");
  require(part.type != ElementType::parts, "a part has no parts of its own");
  check(ObservationSpace{part.shape, part.type});
}

}  // namespace

void check_parts(const ObservationSpace& space) {
  const bool flat = space.type == ElementType::float32;
  require(flat || space.type == ElementType::parts, "observations of {} have no parts",
          name(space.type));
  require(flat || space.shape.empty(), "an observation of parts has no shape of its own");
  require(!space.parts.empty() && space.parts.size() <= max_parts,
          "an observation has 1 to {} parts, not {}", max_parts, space.parts.size());
  require(space.agents.size() < 2, "the observations of a team have no parts");

  std::size_t end = 0;
  for (const PartSpace& part : space.parts) {
    try {
      check_part(part, space);
      require(flat || part.start == 0, "only a part of an observation of float32 has a start");
      require(!flat || (part.type == space.type && std::cmp_greater_equal(part.start, end)),
              "it must be floats that start after the last part's");
      end = (flat ? part.start : end) + size_of(part.shape);
      require(end <= (flat ? space.size() : max_observation_size), "it ends after {} values",
              flat ? space.size() : max_observation_size);
    } catch (const InputError& error) {
      refuse("the observation's part '{:.80}': {}", printable(part.name), error.what());
    }
  }
}

ObservationSpace space_of(const PartSpace& part, const ObservationSpace& whole) {
  return {.shape = part.shape,
          .type = part.type,
          .channels = part.channels,
          .vocabulary = part.type == ElementType::text ? whole.vocabulary : ""};
}

bool is_image(const PartSpace& part) {
  return part.shape.size() >= (part.type == ElementType::uint8 ? 2 : 3);
}

std::vector<PartSpace> choose_parts(const ObservationSpace& space,
                                    std::span<const std::string> inputs, std::string_view key) {
  if (inputs.empty()) return space.parts;
  require(!space.parts.empty(), "{} chooses among the parts of an observation, and this has none",
          key);
  const auto covers = [](const std::string& input, const std::string& part) {
    return part == input || (part.starts_with(input) && part[input.size()] == '.');
  };
  std::vector<std::string> names;
  std::vector<PartSpace> chosen;
  for (const PartSpace& part : space.parts) {
    names.push_back(part.name);
    if (std::ranges::any_of(inputs, [&](const auto& input) { return covers(input, part.name); })) {
      chosen.push_back(part);
    }
  }
  for (const std::string& input : inputs) {
    if (std::ranges::any_of(names, [&](const auto& name) { return covers(input, name); })) continue;
    refuse("{} has '{:.80}'{}, but the observation's parts are {:.400}", key, printable(input),
           printable(suggestion(input, names)), printable(format_choices(names)));
  }
  return chosen;
}

const Observation* find_part(const Observation& observation, std::string_view name) {
  const std::span<const Part> parts = observation.parts();
  const auto found = std::ranges::find(parts, name, &Part::name);
  return found != parts.end() ? &found->value : nullptr;
}

}  // namespace qflint
