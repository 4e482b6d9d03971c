#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/file.h"
#include "io/tensorboard.h"
#include "qflint/train.hpp"

namespace qflint {

/// A row of metrics.csv. What is missing is left blank.
struct Metrics {
  Counts counts;
  double seconds;
  std::optional<Score> training;
  std::optional<double> loss;  ///< The mean since the last row.
  std::optional<double> q;
  double exploration;
  std::optional<Score> evaluation;
  std::map<std::string, double> diagnostics = {};  ///< From Agent::diagnostics.
};

/// With several agents, each has its own columns. So does each group, if their names form several.
struct TeamColumns {
  int agents = 1;
  std::vector<std::string> names = {};
};

/// A run's metrics.csv and its TensorBoard events, which hold the same rows.
class MetricsLog {
 public:
  static constexpr const char* csv_file = "metrics.csv";
  static constexpr const char* event_file = EventLog::first_file;

  /// Creates any missing files. In existing ones, it keeps the rows up to and including
  /// `last_step`, and drops later and half-written rows. A resumed run passes the step of the last
  /// row that its checkpoint covers. Each of the `diagnostics` has a column.
  explicit MetricsLog(const std::filesystem::path& folder, std::int64_t last_step = 0,
                      TeamColumns team = {}, const std::map<std::string, double>& diagnostics = {});

  /// Changes the path by which it reaches the same folder.
  void follow(const std::filesystem::path& folder) { folder_ = folder; }

  void write(const Metrics& row) const;

  /// Flushes the rows to disk, so that a power cut cannot lose them yet keep the checkpoint that is
  /// written next.
  void sync() const;

 private:
  std::filesystem::path folder_;
  TeamColumns team_;
  EventLog events_;
  std::unique_ptr<os::File> kept_writable_;
};

}  // namespace qflint
