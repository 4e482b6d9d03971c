#pragma once

#include <cstdint>

namespace qflint::kernels {

/// counter += 1. Counters live on the device, so that each launch of a recording sees a new value.
struct Tick {
  static constexpr const char* name = "tick";

  std::uint64_t* counter;
};

}  // namespace qflint::kernels
