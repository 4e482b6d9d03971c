#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "train/config.h"
#include "train/trainer.h"

namespace qflint::cli {

/// An agent and its trainer: a single run, or one seed of a set.
class Run {
 public:
  /// Refuses settings or a checkpoint that cannot be used, and writes no file yet. If the settings
  /// have no folder and there is a `name`, it claims runs/NAME-N. `cores` is the thread count for
  /// threads = 0, and 0 means all cores. With `ranks`, every rank must construct it.
  explicit Run(RunConfig config, const std::optional<std::string>& name = {}, int cores = 0,
               const std::shared_ptr<Ranks>& ranks = {});

  void write_config() { trainer_.write_config(to_toml(config_)); }
  Progress train(const Trainer::Listeners& listeners);

  [[nodiscard]] const Progress& progress() const { return trainer_.progress(); }
  [[nodiscard]] const std::filesystem::path& folder() const { return config_.train.folder; }
  /// The path where a resume kept the policy that it replaced, or an empty path.
  [[nodiscard]] const std::filesystem::path& set_aside() const {
    return trainer_.folder().set_aside();
  }
  [[nodiscard]] std::string device() const { return agent_->device(); }

  /// The --json result, once the run has trained.
  [[nodiscard]] Value result() const;

 private:
  const TrainSettings& settings_with_folder(const std::optional<std::string>& name, Ranks* ranks);

  RunConfig config_;
  std::unique_ptr<Agent> agent_;
  Trainer trainer_;
};

}  // namespace qflint::cli
