// Standard output and standard error, either of which may be closed, full or left with no reader.
#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <utility>

#include "os/console.h"

namespace qflint::cli {

/// Set on every rank but the first, which speaks for them all. Errors are printed regardless.
inline bool is_silent = false;

/// Prints to standard error. A line that is lost ends nothing.
template <class... Args>
void tell(fmt::format_string<Args...> text, Args&&... args) {
  if (!is_silent) std::fputs(fmt::format(text, std::forward<Args>(args)...).c_str(), stderr);
}

/// Prints a result. `finish_output` tells whether it arrived.
template <class... Args>
void print_result(fmt::format_string<Args...> text, Args&&... args) {
  if (!is_silent) std::fputs(fmt::format(text, std::forward<Args>(args)...).c_str(), stdout);
}

/// False if a result was lost, unless its reader had chosen to leave, as `head` does.
inline bool finish_output() {
  return (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) || os::output_has_no_reader();
}

}  // namespace qflint::cli
