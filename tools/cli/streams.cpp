#include "cli/streams.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace qflint::cli {
namespace {

int state_of(int descriptor) {
  pollfd stream = {descriptor, POLLOUT, 0};
  poll(&stream, 1, 0);
  return stream.revents;
}

}  // namespace

void hold_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // It takes the lowest free number. Writing to it still fails.
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

bool error_stream_is_blocked() { return state_of(STDERR_FILENO) == 0; }

bool finish_output() {
  return (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) ||
         (state_of(STDOUT_FILENO) & POLLERR) != 0;
}

}  // namespace qflint::cli
