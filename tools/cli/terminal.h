#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

namespace qflint::cli {

struct TerminalSize {
  int columns = 80;
  int lines = 24;
};

/// Of the terminal that stderr goes to, or the classic size if there is none.
inline TerminalSize terminal_size() {
  winsize size = {};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
    return {};
  return {size.ws_col, size.ws_row};
}

}  // namespace qflint::cli
