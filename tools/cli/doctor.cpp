// Runs the kernels' test cases on the user's own hardware.
#include <fmt/core.h>

#include <map>

#include "cli/commands.h"
#include "cli/report.h"
#include "core/declarations.h"
#include "core/require.h"
#include "kernels/cases/cases.h"
#include "kernels/devices.h"

namespace qflint::cli {
namespace {

struct Findings {
  int cases = 0;
  int failures = 0;
  std::string first_failure;
};

std::map<std::string, Findings> examine(kernels::Device& device) {
  std::map<std::string, Findings> by_operation;
  for (const auto& one : kernels::all_cases(device.precision())) {
    Findings& findings = by_operation[one.operation];
    ++findings.cases;
    try {
      one.run(device);
    } catch (const Error& error) {
      if (findings.failures++ == 0) findings.first_failure = one.name + ": " + error.what();
    }
  }
  return by_operation;
}

}  // namespace

int doctor(const Arguments& arguments) {
  Value flags;
  apply_flags(arguments, flags);
  ComputeSettings compute;
  declare(compute).read(flags);
  const kernels::OpenedDevice opened = kernels::open_device(compute);
  kernels::Device& device = *opened.device;
  const std::string gpu_note =
      kernels::built_with_cuda() ? opened.note : "this build has no CUDA back end";
  if (!arguments.json) {
    fmt::print("qflint {} on {}\n", QFLINT_VERSION, kernels::describe(device, compute.precision));
    if (!gpu_note.empty()) fmt::print("No GPU: {}\n", gpu_note);
  }

  Value operations;
  bool healthy = true;
  for (const auto& [operation, findings] : examine(device)) {
    const std::string verdict =
        findings.failures == 0
            ? "ok"
            : fmt::format("{} FAILED, as in {}", findings.failures, findings.first_failure);
    healthy = healthy && findings.failures == 0;
    operations.put(operation, {verdict});
    if (!arguments.json)
      fmt::print("  {:<22}{:>4} cases  {}\n", operation, findings.cases, verdict);
  }
  if (arguments.json) {
    Value object;
    object.put("device", {device.name()});
    object.put("description", {device.description()});
    object.put("note", {gpu_note});
    object.put("ok", {healthy});
    object.put("operations", operations);
    print_json(object);
  }
  if (!healthy) fail("{} gives wrong results; do not train on it", device.name());
  return 0;
}

}  // namespace qflint::cli
