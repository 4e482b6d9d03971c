#include "train/presets.h"

#include <array>
#include <string>
#include <vector>

#include "core/require.h"
#include "core/text.h"

namespace qflint {
namespace {

constexpr std::array all_presets = {
#include "presets.inc"
};

}  // namespace

std::span<const Preset> presets() { return all_presets; }

std::optional<Preset> find_preset(std::string_view name) {
  for (const Preset& preset : all_presets) {
    if (fold(preset.name) == fold(name)) return preset;
  }
  return {};
}

Preset get_preset(std::string_view name) {
  if (const std::optional<Preset> preset = find_preset(name)) return *preset;
  std::vector<std::string> names;
  names.reserve(all_presets.size());
  for (const Preset& preset : all_presets) names.emplace_back(preset.name);
  refuse("there is no preset '{:.80}'{}; choose {}", name, suggestion(name, names),
         format_choices(names));
}

}  // namespace qflint
