#include "qflint/export.hpp"

#include <array>
#include <fstream>

#include "core/require.h"
#include "io/file.h"
#include "nn/normaliser.h"
#include "policy/export/formats.h"

namespace qflint {
namespace {

/// A safetensors file starts with its header's length in 8 bytes, of which the last 4 are zero, and
/// then JSON. Neither an ONNX nor a C file can start that way.
bool is_safetensors(const std::filesystem::path& path) {
  std::error_code absent;
  if (!is_regular_file(path, absent)) return false;
  std::array<char, 9> start = {};
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return std::string_view(&start[4], 5) == std::string_view("\0\0\0\0{", 5);
}

}  // namespace

PartStatistics statistics_of(const PolicyModel& model, const Frames& frames,
                             const FramePart& part) {
  std::vector<float> statistics;
  for (int row = 0; model.settings.normalise && part.port.is_vector && row < 2; ++row) {
    const float* first =
        &model.normalisation[row * frames.vector_size() + part.port.start / sizeof(float)];
    statistics.insert(statistics.end(), first, first + part.port.shape.size());
  }
  return {statistics, normalisation(statistics, model.settings.normalise_limit).limit};
}

Footprint write_export(const Policy& policy, const std::filesystem::path& path,
                       const ExportSettings& settings) {
  require(!is_safetensors(path), "{} holds a policy or a checkpoint, which an export would destroy",
          path.string());
  if (settings.format == ExportFormat::int8) {
    policy.quantised().save(path);
    return {};
  }
  const std::shared_ptr<const PolicyModel> model = model_of(policy);
  require(model->settings.groups.empty(),
          "this team's policy is exported an actor at a time: choose one with --agent, or `actor`");
  if (!model->finite()) fail("cannot export a policy that has diverged: a weight is not finite");
  Footprint footprint;
  write_file(path, settings.format == ExportFormat::onnx
                       ? to_onnx(*model)
                       : to_c(*model, settings.prefix, footprint));
  return footprint;
}

void export_policy(const Policy& policy, const std::filesystem::path& path,
                   const ExportSettings& settings) {
  write_export(policy, path, settings);
}

}  // namespace qflint
