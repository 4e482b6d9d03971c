// The bytes of each exported file. docs/export.md describes their interfaces.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/model.h"

namespace qflint {

/// A model's tensors in PyTorch's layouts, by name.
class NamedTensors {
 public:
  explicit NamedTensors(const PolicyModel& model) {
    for (Tensor& tensor : model.tensors()) tensors_[tensor.name] = std::move(tensor);
  }

  /// `name` is such as "weight".
  [[nodiscard]] const Tensor& of(const Node& node, const char* name) const {
    return tensors_.at(node.name + "." + name);
  }

 private:
  std::map<std::string, Tensor> tensors_;
};

/// The means and then the scales of one part's values, or nothing if it is not normalised.
std::vector<float> statistics_of(const PolicyModel& model, const Frames& frames,
                                 const FramePart& part);

std::string to_onnx(const PolicyModel& model);
std::string to_c(const PolicyModel& model, const std::string& prefix);

}  // namespace qflint
