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

/// Empty if it has been deleted.
std::filesystem::path working_directory();

/// The files of one run. With no folder in the settings it writes nothing.
class RunFolder {
 public:
  static constexpr const char* config_file = "config.toml";
  static constexpr const char* policy_file = "policy.safetensors";
  static constexpr const char* checkpoint_file = "checkpoint.safetensors";

  /// Makes the folder and locks it. A run never overwrites another: anything in it is refused,
  /// unless it is to be resumed and is a run. A relative path is from `base`.
  explicit RunFolder(const TrainSettings& settings,
                     const std::filesystem::path& base = working_directory());

  /// Stops a run whose folder has been deleted, moved or replaced: another run may have the name by
  /// now. A change of the working directory does no harm.
  void confirm();
  /// Confirms the folder, and keeps what is written under its name within it. All that writes holds
  /// one.
  [[nodiscard]] std::optional<FolderLock::Pin> pin();

  /// As of the latest `confirm`. Empty if there is no folder.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path checkpoint_path() const;
  [[nodiscard]] const FolderLock& lock() const { return lock_.value(); }
  [[nodiscard]] bool has_checkpoint() const { return has_checkpoint_; }

  /// Starts the metrics, and drops the rows and snapshots that came after these steps.
  void open_at(std::int64_t last_row, std::int64_t last_snapshot, const TeamColumns& team,
               const std::map<std::string, double>& diagnostics);

  /// Waits until the rows so far are on the disk.
  void sync();

  /// The first of runs/NAME-1, runs/NAME-2, ... that is free. It is made, so that no one else takes
  /// it.
  static std::filesystem::path claim(const std::string& name,
                                     const std::filesystem::path& base = working_directory());

  void write_config(const std::string& toml);
  void write(const Metrics& row);
  void save_best(const Policy& policy);

  /// The best policy as the folder has it, if it has one that opens.
  [[nodiscard]] std::optional<Policy> read_best() const;

  /// Copies that file to the first of earlier-policy-1.safetensors, ... that is free or the same.
  void set_best_aside();
  /// That copy, or nothing.
  [[nodiscard]] const std::filesystem::path& set_aside() const { return set_aside_; }

  /// Deletes the oldest snapshot if there are too many.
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
  std::deque<std::int64_t> snapshots_;  ///< Their steps.
};

}  // namespace qflint
