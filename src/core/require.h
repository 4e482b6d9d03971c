// Throwing with a formatted message.
#pragma once

#include <fmt/core.h>

#include <utility>

#include "qflint/error.hpp"

namespace qflint {

/// Throws an InputError, for input that cannot be used. This is what comments mean by "refuses".
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

/// Refuses unless `condition` holds. The arguments are evaluated either way, so keep them cheap.
template <class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) [[unlikely]] {
    refuse(message, std::forward<Args>(args)...);
  }
}

/// Throws an Error: something went wrong through no fault of the caller's.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace qflint
