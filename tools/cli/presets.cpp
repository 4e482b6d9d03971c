#include "train/presets.h"

#include <fmt/core.h>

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
  Value summaries;
  for (const Preset& preset : presets()) {
    summaries.put(preset.name, {std::string(preset.summary())});
    if (!arguments.json) fmt::print("{:<16}{}\n", preset.name, preset.summary());
  }
  if (arguments.json) print_json(summaries);
  return 0;
}

}  // namespace qflint::cli
