#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/setting.h"
#include "io/safetensors.h"
#include "nn/layout.h"
#include "qflint/policy.hpp"

namespace qflint {

/// All that acting needs besides the tensors.
struct PolicySettings {
  ObservationSpace observation;
  ActionSpace action;
  FrameSettings frames = {};
  NetworkSettings network = {};
  bool normalise = false;
};

Settings declare(PolicySettings& settings);

/// A Q-network for choices. For continuous actions, each agent's actor, which ends in tanh.
Layouts lay_out(const PolicySettings& settings);

/// The part of a policy that never changes, and that its copies share.
struct Policy::Model {
  /// `block` is laid out by `lay_out(settings)`, and `statistics` are a Normaliser's.
  Model(PolicySettings settings, std::span<const float> block,
        std::span<const float> statistics = {});

  [[nodiscard]] std::span<const float> parameters() const {
    return {static_cast<const float*>(memory.get()), layouts.size()};
  }

  /// Everything that a file holds, in PyTorch's layouts.
  [[nodiscard]] std::vector<Tensor> tensors() const;

  /// The model of one agent by itself.
  [[nodiscard]] std::shared_ptr<const Model> actor(int agent) const;

  PolicySettings settings;
  Layouts layouts;
  std::shared_ptr<void> memory;
  std::vector<float> normalisation;
  /// Metadata that acting does not need, such as the environment that the policy was trained on.
  std::map<std::string, std::string> notes;
};

/// The policy file, which docs/files.md describes.
inline constexpr int policy_format_version = 1;
inline constexpr const char* normalisation_tensor = "normalisation";
std::shared_ptr<const Policy::Model> parse_policy(std::string_view bytes);
void write_policy(const Policy::Model& model, const std::filesystem::path& path);

}  // namespace qflint
