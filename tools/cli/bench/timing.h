#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "cli/bench/workloads.h"
#include "cli/commands.h"
#include "mpi/world.h"

namespace qflint::cli {

/// In the order of qflint::Phase.
inline constexpr std::array phase_names = {"acting", "environment", "storing", "learning"};

/// The extra figures that `bench train` reports.
struct RunFigures {
  double steps;  ///< The mean number of environment steps in a call.
  double steps_per_second;
  std::array<double, phase_names.size()> shares;  ///< Each phase's fraction of the time.
};

struct Measurement {
  std::string device;
  std::vector<double> microseconds;       ///< The duration of each call.
  double multiply_adds;                   ///< The nominal multiply-adds of a call.
  Precision precision = Precision::fp32;  ///< The precision that the matmuls really used.
  std::optional<RunFigures> run = {};
};

using Clock = std::chrono::steady_clock;

template <class Work>
double microseconds_in(Work& work) {
  const Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

/// Calls `work` for `seconds`, after a fifth as long to warm up. Each `work` does the timed
/// operation `calls` times, and each sample is the microseconds of one operation.
template <class Work>
std::vector<double> time_calls(double seconds, Work work, int calls = 1) {
  constexpr std::size_t max_samples = 10'000'000;
  const auto goes_on = [ranks = mpi::joined_world()](bool own) {
    return ranks != nullptr ? ranks->least("timings", own ? 1 : 0) > 0 : own;
  };
  std::vector<double> samples;
  for (const double budget : {seconds / 5, seconds}) {
    samples.clear();
    const auto end = Clock::now() + std::chrono::duration<double>(budget);
    while (goes_on(samples.size() < 5 || (samples.size() < max_samples && Clock::now() < end))) {
      samples.push_back(microseconds_in(work) / calls);
    }
  }
  return samples;
}

/// `bench train`.
Measurement time_training(const Workload& workload, double seconds);

/// `bench act`.
Measurement time_acting(const Arguments& arguments, double seconds);

}  // namespace qflint::cli
