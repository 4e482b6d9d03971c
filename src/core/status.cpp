#include "core/status.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/parts.h"
#include "core/space.h"
#include "core/tokeniser.h"
#include "qflint/error.hpp"

namespace qflint {
namespace {

/// "84x84x3", without allocating.
std::array<char, 64> spelt(std::span<const int> shape) {
  std::array<char, 64> text = {};
  char* end = text.data();
  for (const int size : shape) {
    end =
        fmt::format_to_n(end, &text.back() - end, "{}{}", end == text.data() ? "" : "x", size).out;
  }
  return text;
}

/// `Space` is an ObservationSpace or a PartSpace.
template <class Space>
bool accepts_values(const Space& space, const Observation& observation, Status& status) {
  constexpr auto code = Status::Code::observation;
  if (observation.type() != space.type) {
    return status.fail(code, "expected an observation of {}, but got {}", name(space.type),
                       name(observation.type()));
  }
  if (space.type == ElementType::text) {
    const std::size_t valid = valid_utf8_bytes(observation.text());
    return valid == observation.text().size() ||
           status.fail(code, "the observation is not valid UTF-8 at byte {}", valid);
  }
  const std::span<const int> shape = observation.shape();
  if (!shape.empty() && !std::ranges::equal(shape, space.shape)) {
    return status.fail(code, "expected an observation of shape {}, but got {}",
                       spelt(space.shape).data(), spelt(shape).data());
  }
  const std::size_t size = observation.bytes().size() / element_bytes(space.type);
  if (size != size_of(space.shape)) {
    return status.fail(code, "expected an observation of shape {} ({} values), but got {} values",
                       spelt(space.shape).data(), size_of(space.shape), size);
  }
  if (space.type == ElementType::uint8) return true;
  const std::span<const float> values = observation.floats();
  if (all_finite(values)) return true;
  const auto bad = std::ranges::find_if(values, [](float x) { return !std::isfinite(x); });
  return status.fail(code, "value {} of the observation is {}", bad - values.begin(), *bad);
}

bool accepts_part(const PartSpace& part, const Observation& observation, Status& status) {
  constexpr auto code = Status::Code::observation;
  const auto count = std::ranges::count(observation.parts(), part.name, &Part::name);
  if (count != 1) {
    return status.fail(code, "the observation has {} part '{:.60}'",
                       count == 0 ? "no" : "more than one", part.name);
  }
  const Observation& value = *find_part(observation, part.name);
  if (!value.mask().empty()) {
    return status.fail(Status::Code::mask,
                       "the part '{:.60}' has a mask, which belongs to the whole observation",
                       part.name);
  }
  if (accepts_values(part, value, status)) return true;
  const Status cause = status;
  return status.fail(code, "in the part '{:.60}', {}", part.name, cause.message());
}

}  // namespace

void Status::raise() const {
  if (code_ == Code::overflow) throw Error(message());
  throw InputError(message());
}

bool accepts(const ObservationSpace& space, const Observation& observation, Status& status) {
  if (observation.type() != ElementType::parts || space.parts.empty()) {
    return accepts_values(space, observation, status);
  }
  return std::ranges::all_of(
      space.parts, [&](const PartSpace& part) { return accepts_part(part, observation, status); });
}

bool accepts_mask(const ActionSpace& space, const Observation& observation, Status& status,
                  bool last) {
  constexpr auto code = Status::Code::mask;
  const std::span<const std::uint8_t> mask = observation.mask();
  if (mask.empty()) return true;
  if (mask.size() != static_cast<std::size_t>(mask_size(space))) {
    return status.fail(code, "expected a mask of {} actions, but got {}", mask_size(space),
                       mask.size());
  }
  return last || !space.choices.empty() ||
         std::ranges::any_of(mask, [](std::uint8_t legal) { return legal != 0; }) ||
         status.fail(code, "the mask leaves no legal action");
}

}  // namespace qflint
