#include "cli/signals.h"

#include <atomic>
#include <chrono>
#include <csignal>

namespace qflint::cli {
namespace {

std::atomic<int> first_signal = 0;
std::atomic<std::chrono::steady_clock::time_point> caught_at;

/// The first signal ends the run in good order, and a later one ends it at once. A quick repeat
/// does not count: `timeout` signals the process and then its whole group. Nor does a hang-up,
/// which no person sends out of impatience.
void on_signal(int signal) {
  const auto now = std::chrono::steady_clock::now();
  if (first_signal == 0) {
    caught_at = now;
    first_signal = signal;
  } else if (signal != SIGHUP && now - caught_at.load() >= std::chrono::milliseconds(500)) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

void catch_signals() {
  struct sigaction action = {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  struct sigaction inherited = {};
  sigaction(SIGHUP, nullptr, &inherited);
  if (inherited.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // nohup ignores it.
}

void survive_failed_writes() {
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

int caught_signal() { return first_signal; }

}  // namespace qflint::cli
