#include "cli/train/signals.h"

#include <atomic>
#include <chrono>

#include "os/console.h"

namespace qflint::cli {
namespace {

std::atomic<int> first_signal = 0;
std::atomic<std::chrono::steady_clock::time_point> caught_at;

/// The first signal stops the run cleanly, and a later one ends it at once. A quick repeat does not
/// count, since `timeout` signals the process and then its whole group. Nor does a hang-up, which
/// no person sends out of impatience.
bool carries_on_after(int signal, bool is_deliberate) {
  const auto now = std::chrono::steady_clock::now();
  if (first_signal == 0) {
    caught_at = now;
    first_signal = signal;
  }
  return !is_deliberate || now - caught_at.load() < std::chrono::milliseconds(500);
}

}  // namespace

void catch_signals() { os::handle_signals(carries_on_after); }

int caught_signal() { return first_signal; }

}  // namespace qflint::cli
