#include "policy/model.h"

#include <algorithm>
#include <utility>

#include "core/declarations.h"
#include "core/require.h"
#include "core/space.h"
#include "io/json.h"
#include "io/safetensors.h"
#include "kernels/devices.h"
#include "nn/weights.h"

namespace qflint {
namespace {

constexpr const char* format_name = "qflint.policy";

/// Removes a key of the metadata, so that what is left is the notes.
std::string take(Safetensors& file, const std::string& key) {
  auto entry = file.metadata.extract(key);
  require(!entry.empty(), "its metadata has no '{}', so it is not a qflint policy", key);
  return std::move(entry.mapped());
}

}  // namespace

Settings declare(PolicySettings& settings) {
  Settings list;
  list.nest("observation", declare(settings.observation));
  list.nest("action", declare(settings.action));
  list.nest("frames", declare(settings.frames));
  list.nest("network", declare(settings.network));
  return list;
}

Layout lay_out(const PolicySettings& settings) {
  check(settings.action);
  return {stack_shape(settings.observation, settings.frames), settings.network,
          settings.action.count};
}

Policy::Model::Model(PolicySettings policy_settings, std::span<const float> block)
    : settings(std::move(policy_settings)),
      layout(lay_out(settings)),
      memory(kernels::open_inference_device()->allocate(block.size_bytes())) {
  settings.observation.goal.reset();
  std::ranges::copy(block, static_cast<float*>(memory.get()));
}

std::shared_ptr<const Policy::Model> parse_policy(std::string_view bytes) {
  Safetensors file = Safetensors::parse(bytes);
  const std::string checksum = file.checksum();
  const std::string format = take(file, "format");
  require(format == format_name, "its format is '{:.40}', not '{}'", format, format_name);
  const std::string version = take(file, "format_version");
  require(version == std::to_string(policy_format_version),
          "its format version is {:.20}, and this qflint reads up to {}", version,
          policy_format_version);
  require(take(file, "checksum") == checksum, "it is damaged: its checksum does not match");

  PolicySettings settings;
  declare(settings).read(parse_json(take(file, "policy")));
  std::vector<Tensor> tensors;
  tensors.reserve(file.tensors.size());
  for (const auto& [name, view] : file.tensors) tensors.push_back(file.floats(name));
  auto model =
      std::make_shared<Policy::Model>(settings, import_weights(lay_out(settings), tensors));
  model->notes = std::move(file.metadata);
  return model;
}

void write_policy(const Policy::Model& model, const std::filesystem::path& path) {
  const std::vector<Tensor> tensors = export_weights(model.layout, model.parameters());
  PolicySettings settings = model.settings;
  Safetensors file = {.metadata = model.notes, .tensors = {}};
  for (const Tensor& tensor : tensors) {
    if (!all_finite(tensor.values))
      fail("the policy has diverged: '{}' is not finite", tensor.name);
    file.add(tensor);
  }
  file.metadata["format"] = format_name;
  file.metadata["format_version"] = std::to_string(policy_format_version);
  file.metadata["policy"] = to_json(declare(settings).write());
  file.metadata["checksum"] = file.checksum();
  file.write(path);
}

}  // namespace qflint
