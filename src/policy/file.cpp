#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "core/require.h"
#include "core/space.h"
#include "core/text.h"
#include "io/file.h"
#include "io/formats.h"
#include "io/json.h"
#include "io/safetensors.h"
#include "nn/graph.h"
#include "nn/weights.h"
#include "policy/model.h"

namespace qflint {
namespace {

constexpr std::size_t max_policy_bytes = 1'100'000'000;  // Room for the largest network allowed.

/// Removes a key of the metadata, so that what is left is the notes.
std::string take(std::map<std::string, std::string>& metadata, const std::string& key) {
  auto entry = metadata.extract(key);
  require(!entry.empty(), "its metadata has no '{}', so it is not a qflint policy", key);
  return std::move(entry.mapped());
}

/// Removes a tensor that is not part of the graph, so that what is left is the weights.
std::vector<float> take_floats(Safetensors& file, const char* name,
                               const std::vector<std::int64_t>& shape) {
  Tensor tensor = file.floats(name);
  require(tensor.shape == shape && all_finite(tensor.values),
          "the tensor '{}' must be {} finite values", name, format_shape(shape));
  file.tensors.erase(name);
  return std::move(tensor.values);
}

/// The names of the tensors that an int8 policy quantises.
std::set<std::string> rounded_tensors(const Network& network) {
  std::set<std::string> names;
  for (const Node& node : network.nodes()) {
    if (traits_of(node.layer).int8) names.insert(node.tensors[0].name);
  }
  return names;
}

/// Removes the tensors of int8 weights, and returns them dequantised.
std::vector<Tensor> take_quantised(Safetensors& file, const Network& network) {
  const std::set<std::string> rounded = rounded_tensors(network);
  std::size_t room = network.size();
  std::vector<Tensor> tensors;
  for (const auto& [name, view] : file.tensors) {
    if (!rounded.contains(name)) continue;
    require(view.type == "I8", "the tensor '{:.80}' holds {}, not I8", name, view.type);
    require(view.bytes.size() <= room, "it has more weights than its network");
    room -= view.bytes.size();
    const Tensor scales = file.floats(name + scale_suffix);
    require(!view.shape.empty() && scales.shape == std::vector{view.shape[0]},
            "the tensor '{:.80}' needs one value for each output", scales.name);
    Tensor& weights = tensors.emplace_back(Tensor{name, view.shape, {}});
    weights.values.reserve(view.bytes.size());
    for (std::size_t i = 0; i < view.bytes.size(); ++i) {
      const float scale = scales.values[i / (view.bytes.size() / scales.values.size())];
      weights.values.push_back(static_cast<float>(static_cast<std::int8_t>(view.bytes[i])) * scale);
    }
  }
  for (const Tensor& weights : tensors) {
    file.tensors.erase(weights.name);
    file.tensors.erase(weights.name + scale_suffix);
  }
  return tensors;
}

/// Removes and checks the format's keys, and returns the format version.
int take_format(std::map<std::string, std::string>& metadata) {
  const std::string format = take(metadata, "format");
  require(format != checkpoint_format,
          "it is a checkpoint. In Python, qflint.Agent.load(path).policy() gives its last policy");
  require(format == policy_format, "its format is '{:.40}', not '{}'", format, policy_format);
  return read_format_version(take(metadata, "format_version"), policy_format_version);
}

void require_size(std::uint64_t bytes) {
  require(bytes <= max_policy_bytes, "it has {} bytes, and the limit is {}", bytes,
          max_policy_bytes);
}

/// The header is checked first, so that a large file of another kind is refused without being read.
std::string read_if_policy(const std::filesystem::path& path) {
  std::error_code absent;
  require(!std::filesystem::is_directory(path, absent),
          "it is a folder, and a run's policy is the file policy.safetensors in it");
  const InputFile file(path);
  SafetensorsHeader header = SafetensorsHeader::read(file, Safetensors::max_header_bytes);
  take_format(header.metadata);
  require_size(file.size());
  return file.read(0, file.size());
}

/// Calls `use` with the model's file contents, whose tensors are views that last only for the call.
void with_file_of(const PolicyModel& model, const std::function<void(const Safetensors&)>& use) {
  const std::vector<Tensor> tensors = model.tensors();
  const std::set<std::string> rounded = rounded_tensors(model.network);
  std::deque<QuantisedTensor> quantised;
  PolicySettings settings = model.settings;
  Safetensors file = {.metadata = model.notes, .tensors = {}};
  for (const Tensor& tensor : tensors) {
    if (!all_finite(tensor.values))
      fail("the policy has diverged: '{}' is not finite", tensor.name);
    if (settings.int8 && rounded.contains(tensor.name)) {
      const QuantisedTensor& own = quantised.emplace_back(tensor);
      file.tensors[tensor.name] = {"I8", tensor.shape, own.bytes()};
      file.add(own.scales);
    } else {
      file.add(tensor);
    }
  }
  file.metadata["format"] = policy_format;
  file.metadata["format_version"] = std::to_string(policy_format_version);
  file.metadata["policy"] = to_json(declare(settings).write());
  file.metadata[graph_key] = to_json(write_graph(model.network));
  file.metadata["checksum"] = file.checksum();
  require_size(file.size());
  use(file);
}

}  // namespace

std::shared_ptr<const PolicyModel> read_policy(const std::filesystem::path& path) {
  try {
    return parse_policy(read_if_policy(path));
  } catch (const InputError& error) {
    refuse("cannot load the policy {}: {}", path.string(), error.what());
  }
}

std::shared_ptr<const PolicyModel> read_policy(std::span<const std::byte> bytes) {
  try {
    require_size(bytes.size());
    return parse_policy({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  } catch (const InputError& error) {
    refuse("cannot load the policy in memory: {}", error.what());
  }
}

std::shared_ptr<const PolicyModel> parse_policy(std::string_view bytes) {
  Safetensors file = Safetensors::parse(bytes);
  const std::string checksum = file.checksum();
  const int version = take_format(file.metadata);
  require(take(file.metadata, "checksum") == checksum,
          "it is damaged: its checksum does not match");

  PolicySettings settings;
  declare(settings).read(parse_json(take(file.metadata, "policy")));
  // Version 1 has no graph: its settings say what that is.
  const Network network = version == 1
                              ? network_of(settings)
                              : network_of(settings, parse_json(take(file.metadata, graph_key)));
  std::vector<float> normalisation;
  if (settings.normalise) {
    const int size = settings.network_frames().vector_size();
    normalisation = take_floats(file, normalisation_tensor, {2, size});
  }
  std::vector<float> log_std;
  if (const auto size = static_cast<std::int64_t>(settings.log_std_size()); size > 0) {
    log_std = take_floats(file, log_std_tensor, {size});
  }
  std::vector<Tensor> tensors =
      settings.int8 ? take_quantised(file, network) : std::vector<Tensor>();
  for (const auto& [name, view] : file.tensors) tensors.push_back(file.floats(name));
  auto model = std::make_shared<PolicyModel>(settings, network, import_weights(network, tensors),
                                             normalisation, log_std);
  model->notes = std::move(file.metadata);
  return model;
}

void write_policy(const PolicyModel& model, const std::filesystem::path& path) {
  with_file_of(model, [&](const Safetensors& file) { file.write(path); });
}

void check_savable(const PolicyModel& model) {
  with_file_of(model, [](const Safetensors& /*file*/) {});
}

}  // namespace qflint
