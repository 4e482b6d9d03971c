// Standard output and standard error, either of which may be closed, full or left with no reader.
#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <utility>

namespace qflint::cli {

/// Prints to standard error. A line that is lost ends nothing.
template <class... Args>
void tell(fmt::format_string<Args...> text, Args&&... args) {
  std::fputs(fmt::format(text, std::forward<Args>(args)...).c_str(), stderr);
}

/// Prints a result. `finish_output` tells whether it arrived.
template <class... Args>
void print_result(fmt::format_string<Args...> text, Args&&... args) {
  std::fputs(fmt::format(text, std::forward<Args>(args)...).c_str(), stdout);
}

/// Fills the place of each standard stream that is closed, or else the next file to be opened would
/// take it, and be printed into.
void hold_standard_streams();

/// Whether a line to standard error would have to wait, as for a pipe that nobody reads.
bool error_stream_is_blocked();

/// False if a result was lost, unless its reader had chosen to leave, as `head` does.
bool finish_output();

}  // namespace qflint::cli
