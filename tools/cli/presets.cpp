#include "train/presets.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/report.h"
#include "train/config.h"

namespace qflint::cli {

int list_presets(const Arguments& arguments) {
  if (!arguments.subject.empty()) {
    const Preset preset = get_preset(arguments.subject);
    if (arguments.json) {
      print_json(load_document(std::string(preset.name)));
    } else {
      fmt::print("{}", preset.toml);
    }
    return 0;
  }
  std::size_t width = 0;
  for (const Preset& preset : presets()) width = std::max(width, preset.name.size());
  Value summaries;
  for (const Preset& preset : presets()) {
    summaries.put(preset.name, {std::string(preset.summary())});
    if (!arguments.json) fmt::print("{:<{}}  {}\n", preset.name, width, preset.summary());
  }
  if (arguments.json) print_json(summaries);
  return 0;
}

}  // namespace qflint::cli
