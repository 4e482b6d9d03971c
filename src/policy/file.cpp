#include <utility>

#include "core/require.h"
#include "core/space.h"
#include "io/json.h"
#include "io/safetensors.h"
#include "nn/weights.h"
#include "policy/model.h"

namespace qflint {
namespace {

constexpr const char* format_name = "qflint.policy";

/// Removes a key of the metadata, so that what is left is the notes.
std::string take(Safetensors& file, const std::string& key) {
  auto entry = file.metadata.extract(key);
  require(!entry.empty(), "its metadata has no '{}', so it is not a qflint policy", key);
  return std::move(entry.mapped());
}

/// Removes the statistics, so that what is left is the weights.
std::vector<float> take_normalisation(Safetensors& file, const PolicySettings& settings) {
  if (!settings.normalise) return {};
  Tensor tensor = file.floats(normalisation_tensor);
  const std::vector<std::int64_t> shape = {
      2, stack_shape(settings.observation, settings.frames).size()};
  require(tensor.shape == shape && all_finite(tensor.values),
          "the tensor '{}' must be 2x{} finite values", normalisation_tensor, shape[1]);
  file.tensors.erase(normalisation_tensor);
  return std::move(tensor.values);
}

}  // namespace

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
  const Layouts layouts = lay_out(settings);
  const std::vector<float> normalisation = take_normalisation(file, settings);
  std::vector<Tensor> tensors;
  tensors.reserve(file.tensors.size());
  for (const auto& [name, view] : file.tensors) tensors.push_back(file.floats(name));
  auto model =
      std::make_shared<Policy::Model>(settings, import_weights(layouts, tensors), normalisation);
  model->notes = std::move(file.metadata);
  return model;
}

void write_policy(const Policy::Model& model, const std::filesystem::path& path) {
  const std::vector<Tensor> tensors = model.tensors();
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
