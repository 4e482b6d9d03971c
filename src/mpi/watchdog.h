#pragma once

#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace qflint::mpi {

/// Exits the process if one wait lasts too long. A collective in progress cannot be cancelled, so
/// there is no other way out if a peer has stalled or been disconnected. The launcher then kills
/// the other ranks.
class Watchdog {
 public:
  Watchdog(int rank, double seconds) : rank_(rank), seconds_(seconds) {
    std::thread([this] { watch(); }).detach();
  }
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() = delete;  ///< Its thread lasts as long as the process.

  /// `purpose` is a string literal, or null between waits.
  void wait_for(const char* purpose) {
    changes_.fetch_add(1, std::memory_order_relaxed);
    purpose_.store(purpose, std::memory_order_relaxed);
  }

 private:
  /// Counts its own sleeps rather than wall-clock time, so suspending the whole job is no timeout.
  [[noreturn]] void watch() const {
    constexpr std::chrono::duration<double> nap(0.1);
    double waited = 0;
    for (std::uint64_t seen = 0;; std::this_thread::sleep_for(nap)) {
      const std::uint64_t now = changes_;
      const char* purpose = purpose_;
      waited = purpose != nullptr && now == seen ? waited + nap.count() : 0;
      seen = now;
      if (waited < seconds_) continue;
      fmt::print(stderr,
                 "qflint: rank {} has waited {} s for the others' {}, so one has stalled or cannot "
                 "be reached. QFLINT_RANK_TIMEOUT sets that limit\n",
                 rank_, seconds_, purpose);
      std::_Exit(1);
    }
  }

  int rank_;
  double seconds_;
  std::atomic<std::uint64_t> changes_ = 0;
  std::atomic<const char*> purpose_ = nullptr;
};

}  // namespace qflint::mpi
