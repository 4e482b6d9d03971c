// Builds an ONNX graph, and writes it in protobuf's wire format.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "io/safetensors.h"

namespace qflint {

/// A value is known by its name. The shapes of inputs, outputs and `reshape` leave out the first
/// dimension, which is the batch.
class OnnxGraph {
 public:
  using Integers = std::vector<std::int64_t>;
  using Names = std::vector<std::string>;
  using Attributes = std::map<std::string, std::variant<std::int64_t, Integers>>;

  /// The values are those of ONNX's TensorProto.DataType.
  enum class Type { float32 = 1, uint8 = 2, int8 = 3, int32 = 6, int64 = 7, boolean = 9 };

  std::string input(const std::string& name, Type type, const Integers& shape);

  /// Renames `value` to `name`, so call this after the value's last use.
  void output(const std::string& value, const std::string& name, Type type, const Integers& shape);

  /// A tensor with no name is given one.
  std::string constant(const Tensor& tensor);
  std::string scalar(float value) { return constant({"", {}, {value}}); }
  std::string integers(const Integers& values);
  std::string initializer(std::string name, Type type, const Integers& shape,
                          std::string_view bytes);

  std::string node(const std::string& operation, const Names& inputs,
                   const Attributes& attributes = {});
  /// Adds a node that has several outputs.
  Names node(const std::string& operation, const Names& inputs, const Attributes& attributes,
             std::size_t outputs);
  std::string cast(const std::string& value, Type type);
  std::string reshape(const std::string& value, const Integers& shape);

  /// Splits a matrix by columns.
  Names split(const std::string& value, const Integers& widths);

  /// Serialises the whole model file.
  [[nodiscard]] std::string model(const std::map<std::string, std::string>& metadata) const;

 private:
  struct Node {
    std::string operation;
    Names inputs;
    Names outputs;
    Attributes attributes;
  };

  std::string fresh_name(std::string_view stem);

  std::vector<Node> nodes_;
  std::string fields_;  ///< The serialised fields of the GraphProto, except its nodes.
  int names_ = 0;
};

}  // namespace qflint
