#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/setting.h"
#include "nn/layout.h"
#include "qflint/policy.hpp"

namespace qflint {

/// All that acting needs besides the weights.
struct PolicySettings {
  ObservationSpace observation;
  ActionSpace action;
  FrameSettings frames = {};
  NetworkSettings network = {};
};

Settings declare(PolicySettings& settings);
Layout lay_out(const PolicySettings& settings);

/// The part of a policy that never changes, and that its copies share.
struct Policy::Model {
  /// `block` has the layout of `lay_out(settings)`.
  Model(PolicySettings settings, std::span<const float> block);

  [[nodiscard]] std::span<const float> parameters() const {
    return {static_cast<const float*>(memory.get()), layout.size()};
  }

  PolicySettings settings;
  Layout layout;
  std::shared_ptr<void> memory;
  /// Metadata that acting does not need, such as the environment that the policy was trained on.
  std::map<std::string, std::string> notes;
};

/// The policy file, which docs/files.md describes.
inline constexpr int policy_format_version = 1;
std::shared_ptr<const Policy::Model> parse_policy(std::string_view bytes);
void write_policy(const Policy::Model& model, const std::filesystem::path& path);

}  // namespace qflint
