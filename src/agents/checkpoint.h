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
#include "io/formats.h"
#include "nn/network.h"

namespace qflint {

inline constexpr int checkpoint_format_version = 2;
inline constexpr const char* arithmetic_note_key = "qflint.arithmetic";

/// `more` saves any extra state beside the agent's. In a distributed run, every rank calls this.
void save_checkpoint(const Agent& agent, const std::filesystem::path& path,
                     const SaveOptions& options,
                     const std::function<void(const Archive&)>& more = {});

/// A checkpoint file whose format and checksum have been verified. Every InputError names the file.
class Checkpoint {
 public:
  /// With ranks, it opens this rank's file of the checkpoint at `path`.
  explicit Checkpoint(std::filesystem::path path, std::shared_ptr<Ranks> ranks = {});

  /// Whether a file's metadata says that it is a checkpoint.
  static bool is_one(const std::filesystem::path& path);

  [[nodiscard]] const AgentConfig& config() const { return config_; }
  [[nodiscard]] const SafetensorsHeader& header() const { return reader_->header(); }
  /// The device that the checkpoint was saved from.
  [[nodiscard]] const std::string& device() const { return device_; }

  [[nodiscard]] std::optional<std::string> note(const std::string& key) const;

  /// Whether a trainer saved its own state beside the agent's.
  [[nodiscard]] bool has_run() const { return header().tensors.contains("run.seconds"); }

  /// "rollout" or "replay": the agent's kind of buffer, which prefixes the names of its tensors.
  [[nodiscard]] std::string buffer_name() const {
    const auto& tensors = header().tensors;
    return tensors.contains("rollout.saved") || tensors.contains("groups.0.rollout.saved")
               ? "rollout"
               : "replay";
  }

  void read(const std::function<void(const Archive&)>& visit) const;

  /// `kinds` lists the algorithms to accept.
  [[nodiscard]] std::unique_ptr<Agent> load(
      const LoadOptions& options, const std::vector<std::string>& kinds = agent_names()) const;

  /// Refuses an agent whose spaces or settings differ, other than in the device and the optimisers.
  void check_fit(const Agent& agent) const;

  /// Loads the state into an agent that has passed `check_fit`. Returns any reasons why training
  /// will not continue exactly as the saved agent's would have.
  std::vector<std::string> restore(Agent& agent) const;

  /// The agent's trainable networks, keyed by the prefix of their tensors' names.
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
