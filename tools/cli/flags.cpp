// Turns command-line flags into settings.
#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/report.h"
#include "cli/streams.h"
#include "core/require.h"
#include "core/text.h"
#include "mpi/world.h"
#include "train/config.h"

namespace qflint::cli {

namespace {

/// Prints a note, not an error, since one command line should work on every device. A file's
/// threads = 0 gets no note, since it asks only for as many threads as can be used.
void remark_on_idle_threads(const Value& document) {
  const Value* threads = document.find("threads");
  const Value* device = document.find("device");
  if (threads == nullptr || device == nullptr || device->as<std::string>() == nullptr) return;
  const std::string count = to_string(*threads);
  const std::string name = fold(*device->as<std::string>());
  if (count == "1" || (count == "0" && !threads->overrides)) return;
  if (name != "eigen" && !name.starts_with("cuda")) return;
  remark(fmt::format("threads = {} has no effect: only the cpu device has threads, and this is {}",
                     count, name));
}

}  // namespace

void apply_flags(const Arguments& arguments, Value& document) {
  const auto assign = [&](const std::string& assignment, const std::string& flag) {
    const Value change = parse_assignment(assignment, flag);
    for (const auto& [key, value] : leaves(change)) {
      const Value* earlier = document.find(key);
      if (earlier == nullptr || !earlier->overrides || to_string(*earlier) == to_string(value))
        continue;
      remark(fmt::format("{} is given twice, so {} from {} replaces {} from {}", fold(key),
                         to_string(value), flag, to_string(*earlier), earlier->origin));
    }
    override_settings(document, change);
  };
  for (const std::string& assignment : arguments.assignments) assign(assignment, "--set");
  const auto apply = [&](const char* key, const std::optional<std::string>& text) {
    if (text) assign(fmt::format("{}={}", key, *text), fmt::format("--{}", key));
  };
  apply("seed", arguments.seed);
  apply("seeds", arguments.seeds);
  apply("steps", arguments.steps);
  apply("device", arguments.device);
  apply("threads", arguments.threads);
  apply("episodes", arguments.episodes);
  if (!arguments.precision.empty() && arguments.mode != "act")
    apply("precision", arguments.precision);
  remark_on_idle_threads(document);
}

std::shared_ptr<Ranks> join_ranks(const Arguments& arguments) {
  std::shared_ptr<Ranks> ranks = arguments.alone ? nullptr : mpi::join_world();
  is_silent = ranks && !ranks->is_first();
  return ranks;
}

void refuse_unasked_library(const EnvSettings& env, const Arguments& arguments,
                            const char* source) {
  const bool asked = std::ranges::any_of(arguments.assignments, [](const std::string& assignment) {
    return parse_assignment(assignment).find("env.name") != nullptr;
  });
  require(asked || !is_library(env),
          "{} names the library {:.300}, and loading one runs its code. If you trust it, name it "
          "with --set env.name=lib:PATH",
          source, printable(env.name));
}

RunConfig read_config_aloud(const Value& document) {
  RunConfig config = read_config(document);
  for (const std::string& text : config.remarks) remark(text);
  return config;
}

}  // namespace qflint::cli
