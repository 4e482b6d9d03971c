#include "qflint/export.hpp"

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/policy/agreement.h"
#include "cli/program.h"
#include "cli/report.h"
#include "core/require.h"
#include "core/text.h"
#include "os/path.h"
#include "policy/export/formats.h"
#include "train/run_folder.h"

namespace qflint::cli {
namespace {

/// Refuses to overwrite the policy or its run's config and metrics, by any path to them.
void refuse_to_replace(const std::filesystem::path& policy, const std::filesystem::path& out) {
  const std::filesystem::path folder = policy.parent_path();
  for (const auto& input : {policy, folder / RunFolder::config_file, folder / "metrics.csv"}) {
    std::error_code absent;
    require(!equivalent(input, out, absent), "--out would replace {}", input.string());
  }
}

}  // namespace

int export_file(const Arguments& arguments) {
  require(!arguments.prefix || arguments.format == "c", "--prefix is only for --format c");
  const bool int8 = arguments.format == "int8";
  require(int8 || (arguments.assignments.empty() && !arguments.seed && !arguments.episodes),
          "--set, --seed and --episodes are only for --format int8");
  const std::filesystem::path input = policy_path(arguments.subject);
  const std::filesystem::path out = os::path_of(arguments.out.value_or(""));
  Policy policy = Policy::load(input);
  if (arguments.agent) policy = policy.actor(*arguments.agent);
  refuse_to_replace(input, out);

  ExportSettings settings = {arguments.format == "c" ? ExportFormat::c : ExportFormat::onnx};
  settings.prefix = arguments.prefix.value_or(settings.prefix);
  std::optional<Agreement> agreement;
  if (int8) {
    settings.format = ExportFormat::int8;
    agreement = compare(policy, policy.quantised(), arguments);
  }
  const auto [flash, ram] = write_export(policy, from_first_directory(out), settings);

  const auto bytes =
      static_cast<std::int64_t>(std::filesystem::file_size(from_first_directory(out)));
  if (arguments.json) {
    Value object;
    object.put("file", {out.string()});
    object.put("format", {arguments.format});
    object.put("bytes", {bytes});
    if (settings.format == ExportFormat::c) {
      object.put("flash_bytes", {static_cast<std::int64_t>(flash)});
      object.put("ram_bytes", {static_cast<std::int64_t>(ram)});
    }
    if (agreement) put_agreement(object, *agreement);
    print_json(object);
  } else {
    fmt::print("Wrote {} ({}).\n", printable(out.string()),
               format_bytes(static_cast<double>(bytes)));
    if (settings.format == ExportFormat::c) {
      fmt::print("Flash: {} bytes of constants, and the code.\nRAM:   {} bytes for each state.\n",
                 with_commas(static_cast<std::int64_t>(flash)),
                 with_commas(static_cast<std::int64_t>(ram)));
    }
    if (agreement) fmt::print("{}\n", describe(*agreement));
  }
  return 0;
}

}  // namespace qflint::cli
