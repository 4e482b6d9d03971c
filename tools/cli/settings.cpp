// The reference of the settings, as Markdown, straight from their declarations.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/commands.h"
#include "cli/report.h"
#include "core/declarations.h"
#include "envs/registry.h"
#include "nn/settings.h"
#include "train/config.h"

namespace qflint::cli {
namespace {

/// Prints the entries that have not been printed yet.
void print_table(const std::string& heading, const Settings& settings,
                 std::set<std::string>& printed) {
  std::string rows;
  for (const Setting& entry : settings.entries()) {
    const bool picks_the_table = entry.key == "agent" || entry.key == "env.name";
    if (!printed.insert(entry.key + (picks_the_table ? "" : to_string(entry.get()))).second)
      continue;
    std::string help;
    for (const char letter : entry.help) help += letter == '|' ? "\\|" : std::string(1, letter);
    for (const Condition& condition : entry.conditions) {
      help += fmt::format(" Only if `{}` {}.", condition.key, condition.text);
    }
    rows += fmt::format("| `{}` | `{}` | {} | {} |\n", entry.key, to_string(entry.get()),
                        entry.allowed, help);
  }
  if (rows.empty()) return;
  fmt::print("\n### {}\n\n| key | default | takes | meaning |\n|---|---|---|---|\n{}", heading,
             rows);
}

}  // namespace

int list_settings(const Arguments& arguments) {
  RunConfig config;
  if (arguments.json) {
    print_json(declare(config).write());
    return 0;
  }
  std::set<std::string> printed;
  for (const std::string& name : agent_names()) {
    Value document;
    document.put("agent", {name});
    RunConfig of_agent = read_config(document);
    print_table(printed.empty() ? "A run of `" + name + "`" : "What `" + name + "` adds or changes",
                declare(of_agent), printed);
  }

  Convolution convolution;
  print_table("Each of `convolutions`", declare(convolution), printed);
  std::vector<std::string> environments = env_names();
  environments.push_back(std::string(library_prefix) + "PATH");
  for (const std::string& name : environments) {
    config.env.name = name;
    print_table(fmt::format("The environment `{}`", name), declare(config), printed);
  }
  return 0;
}

}  // namespace qflint::cli
