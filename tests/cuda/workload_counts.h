// What a workload asks of a GPU of 132 multiprocessors, as the emulator counts it.
#pragma once

#include <string>
#include <vector>

#include "simt/simt.h"

namespace qflint::test {

struct WorkloadCounts {
  int nodes;
  int chain;
  std::vector<simt::Launch> launches;
  simt::Traffic traffic;

  /// The further passes through shared memory, for each that is needed.
  [[nodiscard]] double conflicts() const {
    return traffic.bank_conflicts / traffic.shared_requests;
  }
  [[nodiscard]] double sectors() const { return traffic.sectors_read / traffic.sectors_needed; }
};

/// Of one update of a workload of `qflint bench learn`, with some `--set` assignments. For one that
/// plays its own task, it is of one round instead.
WorkloadCounts count_workload(const std::string& name, std::vector<std::string> assignments = {});

}  // namespace qflint::test
