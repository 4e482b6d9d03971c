// The subcommands. Each takes its parsed arguments, prints its result and returns the exit code.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/value.h"
#include "train/config.h"

namespace qflint::cli {

/// Flags stay text until they are read as settings, so that they take the same forms: --steps 1e5.
struct Arguments {
  std::string subject;                    ///< A preset, a workload, a file or a folder.
  std::string mode, precision, scenario;  ///< For bench. doctor also takes `precision`.
  std::vector<std::string> assignments;
  std::vector<std::string> runs;  ///< The runs to plot.
  std::optional<std::string> column, against;
  std::optional<std::string> seeds, jobs;
  std::optional<std::string> instructions;
  std::optional<std::string> seed, steps, device, threads, episodes, seconds;
  std::optional<std::string> out, record, resume;
  std::string format;  ///< `format`, `prefix` and `agent` are for export.
  std::optional<std::string> prefix;
  std::optional<int> agent;
  bool render = false;
  bool sample = false;
  bool json = false;
  bool alone = false;
};

/// Applies --set, and the flags that are settings, to a document. It prints a note if one flag
/// overrides another.
void apply_flags(const Arguments& arguments, Value& document);

/// The other processes that mpirun has started, or null if there are none or --alone is given.
std::shared_ptr<Ranks> join_ranks(const Arguments& arguments);

/// Refuses to load an environment library that only a stored file, `source`, names.
void refuse_unasked_library(const EnvSettings& env, const Arguments& arguments, const char* source);

/// Reads a document's settings, and prints any notes about them.
RunConfig read_config_aloud(const Value& document);

int train(const Arguments& arguments);
int eval(const Arguments& arguments);
int bench(const Arguments& arguments);
int export_file(const Arguments& arguments);
int list_presets(const Arguments& arguments);
int list_settings(const Arguments& arguments);
int inspect(const Arguments& arguments);
int inspect_checkpoint(const Arguments& arguments);
int doctor(const Arguments& arguments);
int plot(const Arguments& arguments);

}  // namespace qflint::cli
