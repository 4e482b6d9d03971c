#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <string>

#include "io/file.h"
#include "qflint/train.hpp"
#include "train/metrics.h"

namespace qflint {

/// The working directory, or an empty path if it has been deleted.
std::filesystem::path working_directory();

/// The files of one run. With no folder in the settings it writes nothing.
class RunFolder {
 public:
  static constexpr const char* config_file = "config.toml";
  static constexpr const char* policy_file = "policy.safetensors";
  static constexpr const char* checkpoint_file = "checkpoint.safetensors";

  /// Creates the folder and locks it. A run never overwrites another, so a folder that is not empty
  /// is refused, unless it holds a run that is being resumed. A relative path is from `base`.
  explicit RunFolder(const TrainSettings& settings,
                     const std::filesystem::path& base = working_directory());

  /// Stops a run whose folder has been deleted, moved or replaced: another run may have the name by
  /// now. A change of the working directory does no harm.
  void confirm();
  /// Calls `confirm`, and returns a guard under which writes to this path go to the locked folder,
  /// even if it is renamed meanwhile. Everything that writes holds one.
  [[nodiscard]] std::optional<FolderLock::Pin> pin();

  /// The path as of the latest `confirm`. Empty if there is no folder.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path checkpoint_path() const;
  [[nodiscard]] const FolderLock& lock() const { return lock_.value(); }
  [[nodiscard]] bool has_checkpoint() const { return has_checkpoint_; }

  /// Opens the metrics log, and drops the rows and snapshots that came after these steps.
  void open_at(std::int64_t last_row, std::int64_t last_snapshot, const TeamColumns& team,
               const std::map<std::string, double>& diagnostics);

  /// Waits until the rows so far are on the disk.
  void sync();

  /// Creates and returns the first of runs/NAME-1, runs/NAME-2, ... that is free. Creating it keeps
  /// other processes from taking the name.
  static std::filesystem::path claim(const std::string& name,
                                     const std::filesystem::path& base = working_directory());

  void write_config(const std::string& toml);
  void write(const Metrics& row);
  void save_best(const Policy& policy);

  /// Loads the folder's best policy, if it has one that can be read.
  [[nodiscard]] std::optional<Policy> read_best() const;

  /// Copies that file to the first of earlier-policy-1.safetensors, ... that is free or identical.
  void set_best_aside();
  /// The path of that copy, or an empty path.
  [[nodiscard]] const std::filesystem::path& set_aside() const { return set_aside_; }

  /// Saves a snapshot, and deletes the oldest if there are too many.
  void save_snapshot(const Policy& policy, std::int64_t steps);

 private:
  void save(const Policy& policy, const std::filesystem::path& path) const;

  TrainSettings settings_;
  std::filesystem::path path_;
  std::filesystem::path absolute_path_;
  std::optional<FolderLock> lock_;
  bool has_checkpoint_ = false;
  std::filesystem::path set_aside_;
  std::optional<MetricsLog> metrics_;
  std::deque<std::int64_t> snapshots_;  ///< The steps at which the kept snapshots were taken.
};

}  // namespace qflint
