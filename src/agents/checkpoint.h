// The checkpoint file, which docs/files.md describes.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agents/agent_config.h"
#include "io/archive_file.h"
#include "nn/network.h"

namespace qflint {

inline constexpr const char* checkpoint_format = "qflint.checkpoint";
inline constexpr int checkpoint_format_version = 2;
inline constexpr const char* arithmetic_note_key = "qflint.arithmetic";

/// `more` lists whatever is saved beside the agent. Every rank of a shared agent calls this.
void save_checkpoint(const Agent& agent, const std::filesystem::path& path,
                     const SaveOptions& options,
                     const std::function<void(const Archive&)>& more = {});

/// A file whose format and checksum are right. Every refusal starts with its name.
class Checkpoint {
 public:
  /// With ranks, it opens this rank's file of the checkpoint at `path`.
  explicit Checkpoint(std::filesystem::path path, std::shared_ptr<Ranks> ranks = {});

  /// Whether a file claims to be one.
  static bool is_one(const std::filesystem::path& path);

  [[nodiscard]] const AgentConfig& config() const { return config_; }
  [[nodiscard]] const SafetensorsHeader& header() const { return reader_->header(); }
  /// The one that it was saved from.
  [[nodiscard]] const std::string& device() const { return device_; }

  [[nodiscard]] std::optional<std::string> note(const std::string& key) const;

  /// Whether a trainer saved its own state beside the agent's.
  [[nodiscard]] bool has_run() const { return header().tensors.contains("run.seconds"); }

  /// What its agent keeps its steps in, which starts the names of those tensors.
  [[nodiscard]] std::string buffer_name() const {
    const auto& tensors = header().tensors;
    return tensors.contains("rollout.saved") || tensors.contains("groups.0.rollout.saved")
               ? "rollout"
               : "replay";
  }

  void read(const std::function<void(const Archive&)>& visit) const;

  /// `kinds` are the names of the agents that will do.
  [[nodiscard]] std::unique_ptr<Agent> load(
      const LoadOptions& options, const std::vector<std::string>& kinds = agent_names()) const;

  /// Refuses an agent whose spaces or settings differ, other than its device and its optimisers'.
  void check_fit(const Agent& agent) const;

  /// Puts the state into an agent that fits. Gives the reasons why it will not go on exactly as the
  /// saved one would have.
  std::vector<std::string> restore(Agent& agent) const;

  /// Those that its agent learns, by the name of their tensors.
  [[nodiscard]] std::map<std::string, Network> networks() const;

 private:
  void check_networks(const AgentConfig& config) const;
  void naming_the_file(const std::function<void()>& work) const;

  std::filesystem::path path_;
  std::shared_ptr<Ranks> ranks_;
  std::unique_ptr<ArchiveReader> reader_;
  int version_ = 0;
  AgentConfig config_;
  std::string device_;
};

}  // namespace qflint
