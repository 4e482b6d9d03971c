// The declarations of the structs in qflint/settings.hpp and qflint/space.hpp. Those of a
// network are in nn/settings.h.
#pragma once

#include "core/setting.h"
#include "qflint/settings.hpp"
#include "qflint/space.hpp"

namespace qflint {

inline constexpr int max_batch_size = 1 << 16;
inline constexpr int max_environments = 1 << 16;
inline constexpr double max_count = 1e15;  ///< The limit on counts of steps, updates and the like.

inline constexpr Range unit_interval = {.low = 0, .high = 1};

/// These make predicates for a Condition, which read the field at the time they are called.
template <class Field>
std::function<bool()> equals(const Field& field, std::type_identity_t<Field> value) {
  return [&field, value] { return field == value; };
}

template <class Field>
std::function<bool()> differs(const Field& field, std::type_identity_t<Field> value) {
  return std::not_fn(equals(field, value));
}

Settings declare(ComputeSettings& settings);
Settings declare(FrameSettings& settings);
Settings declare(Schedule& settings);
Settings declare(OptimizerSettings& settings);
Settings declare(TargetSettings& settings);
Settings declare(ReplaySettings& settings);

/// These two declare only the fields of a space that a policy needs in order to act.
Settings declare(ObservationSpace& space);
Settings declare(ActionSpace& space);

/// Validates the settings and returns a copy.
template <class T>
T checked(T settings) {
  declare(settings).check();
  return settings;
}

}  // namespace qflint
