#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "train/config.h"
#include "train/trainer.h"

namespace qflint::cli {

/// An agent and its trainer, as a run by itself and each seed of a set have them.
class Run {
 public:
  /// Refuses settings or a checkpoint that cannot be used, and writes no file yet. If the settings
  /// have no folder and there is a `name`, it claims runs/NAME-N. `cores` are what threads = 0
  /// takes; 0 is all. With ranks, every one of them makes it.
  explicit Run(RunConfig config, const std::optional<std::string>& name = {}, int cores = 0,
               const std::shared_ptr<Ranks>& ranks = {});

  void write_config() { trainer_.write_config(to_toml(config_)); }
  Progress train(const Trainer::Listeners& listeners);

  [[nodiscard]] const Progress& progress() const { return trainer_.progress(); }
  [[nodiscard]] const std::filesystem::path& folder() const { return config_.train.folder; }
  /// Where a resume kept a policy that it replaced, or nothing.
  [[nodiscard]] const std::filesystem::path& set_aside() const {
    return trainer_.folder().set_aside();
  }
  [[nodiscard]] std::string device() const { return agent_->device(); }

  /// What --json says of it, once it has trained.
  [[nodiscard]] Value result() const;

 private:
  const TrainSettings& settings_with_folder(const std::optional<std::string>& name, Ranks* ranks);

  RunConfig config_;
  std::unique_ptr<Agent> agent_;
  Trainer trainer_;
};

}  // namespace qflint::cli
