#include "os/console.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace qflint::os {
namespace {

std::atomic<SignalHandler> chosen_handler = nullptr;

int state_of(int descriptor) {
  pollfd stream = {descriptor, POLLOUT, 0};
  poll(&stream, 1, 0);
  return stream.revents;
}

void on_signal(int signal) {
  if (chosen_handler.load()(signal, signal != SIGHUP)) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void prepare_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // `open` takes the lowest free descriptor, which is the closed one. Writing to it still fails.
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

bool error_stream_is_blocked() { return state_of(STDERR_FILENO) == 0; }
bool output_has_no_reader() { return (state_of(STDOUT_FILENO) & POLLERR) != 0; }
bool error_stream_is_a_terminal() { return isatty(STDERR_FILENO) != 0; }

TerminalSize terminal_size() {
  winsize size = {};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
    return {};
  return {size.ws_col, size.ws_row};
}

void survive_failed_writes() {
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

void handle_signals(SignalHandler handler) {
  chosen_handler = handler;
  struct sigaction action = {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  struct sigaction inherited = {};
  sigaction(SIGHUP, nullptr, &inherited);
  if (inherited.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // nohup ignores it.
}

}  // namespace qflint::os
