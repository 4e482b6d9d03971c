#include "policy/c_support.h"

#include <new>

#include "core/space.h"
#include "qflint/error.hpp"

namespace qflint::c {
namespace {

static_assert(QFLINT_FLOATS == static_cast<int>(ElementType::float32) &&
              QFLINT_BYTES == static_cast<int>(ElementType::uint8) &&
              QFLINT_TEXT == static_cast<int>(ElementType::text) &&
              QFLINT_PARTS == static_cast<int>(ElementType::parts));

std::vector<qflint_part_info> describe_parts(const ObservationSpace& space) {
  std::vector<qflint_part_info> parts(space.parts.size());
  std::ranges::transform(space.parts, parts.begin(), [](const PartSpace& part) {
    return qflint_part_info{part.name.c_str(), static_cast<qflint_type>(part.type),
                            size_of(part.shape), part.shape.size(), part.shape.data()};
  });
  return parts;
}

qflint_status add_mask(const qflint_observation& given, Observation& view, qflint_error* error) {
  if (given.mask == nullptr && given.mask_size > 0) {
    return report(error, QFLINT_NULL_POINTER, "`mask` is null, but its size is {}",
                  given.mask_size);
  }
  if (given.mask != nullptr && given.mask_size == 0) {
    return report(error, QFLINT_BAD_MASK, "there is a mask, but `mask_size` is 0");
  }
  if (given.mask != nullptr) view = view.with_mask({given.mask, given.mask_size});
  return QFLINT_OK;
}

qflint_status view_of(const qflint_observation& given, Observation& view, qflint_error* error) {
  const int pointers = static_cast<int>(given.floats != nullptr) +
                       static_cast<int>(given.bytes != nullptr) +
                       static_cast<int>(given.text != nullptr);
  if (pointers != 1) {
    return report(error, pointers == 0 ? QFLINT_NULL_POINTER : QFLINT_BAD_OBSERVATION,
                  "an observation has one of `floats`, `bytes` and `text`, but {} are set",
                  pointers);
  }
  const auto size = static_cast<std::size_t>(saturated(given.size));
  view = given.floats != nullptr  ? Observation(std::span(given.floats, size))
         : given.bytes != nullptr ? Observation(std::span(given.bytes, size))
                                  : Observation(std::string_view(given.text, size));
  return add_mask(given, view, error);
}

}  // namespace

qflint_status report(qflint_error* error, const Status& status) {
  constexpr qflint_status by_code[] = {QFLINT_BAD_ARGUMENT, QFLINT_BAD_OBSERVATION, QFLINT_BAD_MASK,
                                       QFLINT_OVERFLOW};
  return report(error, by_code[static_cast<int>(status.code())], "{}", status.message());
}

qflint_status report(qflint_error* error, Statuses statuses, const std::exception& cause) {
  const char* text =
      dynamic_cast<const std::bad_alloc*>(&cause) != nullptr ? "out of memory" : cause.what();
  const qflint_status status =
      std::string_view(text).starts_with("out of memory")  ? QFLINT_OUT_OF_MEMORY
      : dynamic_cast<const InputError*>(&cause) != nullptr ? statuses.refusal
                                                           : statuses.failure;
  return report(error, status, "{}", text);
}

bool any_null(qflint_error* error,
              std::initializer_list<std::pair<const char*, const void*>> pointers) {
  for (const auto& [name, pointer] : pointers) {
    if (pointer != nullptr) continue;
    report(error, QFLINT_NULL_POINTER, "`{}` is null", name);
    return true;
  }
  return false;
}

SpaceInfo::SpaceInfo(const ObservationSpace& observations, const ActionSpace& actions)
    : parts(describe_parts(observations)),
      info{.observation_type = static_cast<qflint_type>(observations.type),
           .observation_size = observations.size(),
           .dimensions = observations.shape.size(),
           .shape = observations.shape.data(),
           .choices = static_cast<std::size_t>(actions.count),
           .action_size = actions.low.size(),
           .low = actions.low.data(),
           .high = actions.high.data(),
           .agents = static_cast<std::size_t>(agent_count(actions)),
           .part_count = parts.size(),
           .parts = parts.data()} {}

qflint_status Views::read(std::size_t row, const qflint_observation& given, qflint_error* error) {
  if (given.text != joined_parts) return view_of(given, views_[row], error);

  // It keeps just the parts that the space asks for.
  if (any_null(error, {{"parts", given.bytes}})) return QFLINT_NULL_POINTER;
  const std::span kept = std::span(parts_).subspan(row * wanted_.size(), wanted_.size());
  std::size_t count = 0;
  for (const qflint_part& part :
       std::span(reinterpret_cast<const qflint_part*>(given.bytes), given.size)) {
    if (any_null(error, {{"name", part.name}})) return QFLINT_NULL_POINTER;
    const std::string_view name = part.name;
    if (std::ranges::count(wanted_, name, &PartSpace::name) == 0) continue;
    if (std::ranges::count(kept.first(count), name, &Part::name) > 0) {
      return report(error, QFLINT_BAD_OBSERVATION,
                    "the observation has more than one part '{:.60}'", name);
    }
    kept[count].name = name;
    const qflint_status status = view_of(part.value, kept[count++].value, error);
    if (status != QFLINT_OK) return status;
  }
  views_[row] = Observation::of_parts(kept.first(count));
  return add_mask(given, views_[row], error);
}

qflint_status Views::read(std::span<const qflint_observation> given, qflint_error* error) {
  qflint_status status = QFLINT_OK;
  for (std::size_t row = 0; status == QFLINT_OK && row < given.size(); ++row) {
    status = read(row, given[row], error);
  }
  return status;
}

}  // namespace qflint::c
