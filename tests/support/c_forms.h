#pragma once

#include <deque>
#include <vector>

#include "qflint/policy.h"
#include "qflint/transition.hpp"

namespace qflint::test {

inline qflint_observation in_c(const Observation& observation) {
  if (observation.type() == ElementType::parts) {
    static std::deque<std::vector<qflint_part>> kept;
    std::vector<qflint_part>& parts = kept.emplace_back();
    for (const auto& [name, value] : observation.parts())
      parts.push_back({name.data(), in_c(value)});
    return qflint_join_parts(parts.data(), parts.size());
  }
  qflint_observation view = {};
  view.mask = observation.mask().empty() ? nullptr : observation.mask().data();
  view.mask_size = observation.mask().size();
  if (observation.type() == ElementType::float32) view.floats = observation.floats().data();
  if (observation.type() == ElementType::uint8) view.bytes = observation.pixels().data();
  if (observation.type() == ElementType::text) view.text = observation.text().data();
  view.size = observation.bytes().size() / (view.floats != nullptr ? sizeof(float) : 1);
  return view;
}

}  // namespace qflint::test
