// Generates the contents of each export format. docs/export.md describes their interfaces.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/model.h"
#include "qflint/export.hpp"

namespace qflint {

/// A model's tensors in PyTorch's layouts, by name.
class NamedTensors {
 public:
  explicit NamedTensors(const PolicyModel& model) : int8_(model.settings.int8) {
    for (Tensor& tensor : model.tensors()) tensors_[tensor.name] = std::move(tensor);
  }

  /// One of a node's tensors, by its short name, such as "weight".
  [[nodiscard]] const Tensor& of(const Node& node, const char* name) const {
    return tensors_.at(node.name + "." + name);
  }

  /// A node's weights as an int8 policy holds them, or nothing if they are floats.
  [[nodiscard]] std::optional<QuantisedTensor> quantised(const Node& node) const {
    if (!int8_ || !traits_of(node.layer).int8) return {};
    return QuantisedTensor(of(node, "weight"));
  }

 private:
  bool int8_;
  std::map<std::string, Tensor> tensors_;
};

/// How one part's values are normalised.
struct PartStatistics {
  std::vector<float> values;  ///< The means and then the scales. Empty if not normalised.
  float limit;
};
PartStatistics statistics_of(const PolicyModel& model, const Frames& frames, const FramePart& part);

std::string to_onnx(const PolicyModel& model);

/// The memory that a C export takes on a microcontroller, besides its code and a little stack.
struct Footprint {
  std::size_t flash = 0;  ///< Bytes of constants.
  std::size_t ram = 0;    ///< Bytes of each state struct.
};
std::string to_c(const PolicyModel& model, const std::string& prefix, Footprint& footprint);

/// Like `export_policy`, but returns the footprint, which is zero for formats other than C.
Footprint write_export(const Policy& policy, const std::filesystem::path& path,
                       const ExportSettings& settings);

}  // namespace qflint
