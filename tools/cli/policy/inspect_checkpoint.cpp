#include <fmt/format.h>

#include "agents/checkpoint.h"
#include "agents/plans.h"
#include "cli/commands.h"
#include "cli/policy/layer_table.h"
#include "cli/report.h"
#include "core/text.h"
#include "io/toml.h"
#include "os/path.h"

namespace qflint::cli {

/// It creates no agent, so it works where the replay buffer would not fit in memory.
int inspect_checkpoint(const Arguments& arguments) {
  const Checkpoint checkpoint(os::path_of(arguments.subject));
  const auto& tensors = checkpoint.header().tensors;
  Counts counts;
  checkpoint.read([&](const Archive& archive) { visit_counts(archive.in("counts"), counts); });
  const std::string buffer = checkpoint.buffer_name();
  bool has_replay = false;
  std::int64_t transitions = 0;
  for (const auto& [name, tensor] : tensors) {  // A team may have a buffer for each group.
    if (!name.ends_with(buffer + (buffer == "replay" ? ".usable" : ".slots"))) continue;
    has_replay = true;
    transitions += static_cast<std::int64_t>(tensor.size / sizeof(std::int32_t));
  }
  const Value description = describe(checkpoint.config());
  const std::map<std::string, Network> networks = checkpoint.networks();

  if (arguments.json) {
    Value::Table shapes;
    for (const auto& [name, tensor] : tensors) shapes.push_back({name, list_of(tensor.shape)});
    Value object;
    object.put("steps", {counts.steps});
    object.put("learn_steps", {counts.updates});
    object.put("episodes", {counts.episodes});
    object.put("device", {checkpoint.device()});
    object.put("run", {checkpoint.has_run()});
    object.put("replay", {has_replay});
    object.put("transitions", {transitions});
    object.put("settings", description);
    for (const auto& [name, network] : networks) object.put("layers." + name, list_layers(network));
    object.put("tensors", {shapes});
    print_json(object);
    return 0;
  }
  fmt::print(
      "A qflint checkpoint of {}, from {:.20}, after {} steps, {} updates and {} episodes.\n",
      checkpoint.has_run() ? "a run" : "an agent", printable(checkpoint.device()),
      with_commas(counts.steps), with_commas(counts.updates), with_commas(counts.episodes));
  fmt::print("{}\n\n",
             has_replay
                 ? fmt::format("Its {} holds {} transitions.", buffer, with_commas(transitions))
                 : fmt::format("Its {} was left out, so a resume is not exact.", buffer));
  for (const auto& [name, network] : networks) {
    fmt::print("The {}:\n", name);
    print_layers(network);
  }
  for (const auto& [name, tensor] : tensors) {
    const std::string line =
        fmt::format("{:<44} {:<4}{}", printable(name), tensor.type, fmt::join(tensor.shape, " x "));
    fmt::print("{}\n", trim(line));
  }
  fmt::print("\n{}", to_toml(description));
  return 0;
}

}  // namespace qflint::cli
