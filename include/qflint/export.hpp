#pragma once

#include <filesystem>
#include <string>

#include "qflint/policy.hpp"

namespace qflint {

enum class ExportFormat {
  onnx,  ///< A model for any ONNX runtime, with a batch of any size.
  c,     ///< One C99 file that needs no heap and no library but C's own.
  int8,  ///< A policy file of Policy::quantised, for qflint's own runtime.
};

struct ExportSettings {
  ExportFormat format = ExportFormat::onnx;
  std::string prefix = "policy";  ///< The prefix of every name in a C file: policy_act, POLICY_OK.
};

/// Writes a policy, with all its pre- and post-processing, in another format. The write is atomic,
/// and never overwrites a policy file or a checkpoint.
QFLINT_API void export_policy(const Policy& policy, const std::filesystem::path& path,
                              const ExportSettings& settings = {});

}  // namespace qflint
