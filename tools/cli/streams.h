// Standard output and standard error, either of which may be closed, full or left with no reader.
#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <utility>

#include "os/console.h"

namespace qflint::cli {

/// True on every MPI rank but the first, which prints for them all. Errors are always printed.
inline bool is_silent = false;

/// Prints to standard error, and ignores a failed write.
template <class... Args>
void tell(fmt::format_string<Args...> text, Args&&... args) {
  if (!is_silent) std::fputs(fmt::format(text, std::forward<Args>(args)...).c_str(), stderr);
}

/// Prints a result. `finish_output` tells whether it arrived.
template <class... Args>
void print_result(fmt::format_string<Args...> text, Args&&... args) {
  if (!is_silent) std::fputs(fmt::format(text, std::forward<Args>(args)...).c_str(), stdout);
}

/// Returns false if a write failed, unless the reader closed the pipe, as `head` does.
inline bool finish_output() {
  return (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) || os::output_has_no_reader();
}

}  // namespace qflint::cli
