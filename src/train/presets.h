// The files in presets/, compiled in.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace qflint {

struct Preset {
  std::string_view name;
  std::string_view toml;

  /// The comment on its first line.
  [[nodiscard]] std::string_view summary() const { return toml.substr(2, toml.find('\n') - 2); }
};

std::span<const Preset> presets();
std::optional<Preset> find_preset(std::string_view name);

/// Refuses an unknown name.
Preset get_preset(std::string_view name);

}  // namespace qflint
