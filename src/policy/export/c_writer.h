#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "policy/export/c_input.h"

namespace qflint {

/// What the layers of a C file need as they are written: their inputs, their tensors, and arrays
/// for their outputs. A layer's image is channels x height x width there, as in PyTorch.
class CWriter {
 public:
  /// A sequence is never stored. Its layers run a token at a time, inside its mean pool's loop.
  struct Sequence {
    std::vector<std::string> before;  ///< Statements that run before the loop.
    std::vector<std::string> each_word;
    std::string features;  ///< The C expression for the features of token `t`.
  };

  CWriter(CSource& file, const PolicyModel& model, const CInputs& inputs);

  /// A node's input as it is stored, which may be an observation's bytes in their own order.
  [[nodiscard]] const CArray& raw(const Node& node, std::size_t index = 0) const {
    return arrays_[node.inputs[index]];
  }
  /// A node's input as floats with the channels first, converted if need be.
  std::string floats(const Node& node, std::size_t index = 0);

  /// Writes a value into `y` as floats: channels first if `as_layer`, or else in its own order.
  void copy(ValueId value, const CArray& y, bool as_layer);

  /// An array for a node's output, which holds no live value. With `in_place`, it may be the array
  /// of the node's own input.
  std::string output(const Node& node, bool in_place = false);

  std::string tensor(const Node& node, const char* name) {
    return source.constant(tensors_.of(node, name));
  }

  /// Defines a weight matrix, transposed to inputs x outputs, and returns its name.
  std::string matrix(const Node& node, const char* name);

  /// Defines the matmul for these types of weights and of input.
  void define_matmul(bool of_int8, bool of_bytes);

  /// The C arguments for a node's weights: floats, or int8 weights and then their scales.
  std::string weights(const Node& node);

  /// A layer reads bytes directly, since a copy in floats would take four times their RAM. This
  /// defines a routine for the type of `x`, and returns the suffix of its name.
  const char* define_for(const CArray& x, std::string_view routine);

  /// Defines the geometry of a convolution or a pool, and gives its name.
  std::string define_window(const Node& node, const kernels::ConvolutionShape& shape);

  Sequence& sequence(ValueId value) { return sequences_[value]; }

  /// The C expressions for the tokens behind a node's input, and for their maximum count.
  [[nodiscard]] std::pair<std::string, std::string> words(const Node& node) const;

  [[nodiscard]] ValueId id_of(const Node& node) const {
    return static_cast<ValueId>(&node - network.nodes().data());
  }

  CSource& source;
  const Network& network;
  bool int8;

 private:
  const CInputs& inputs_;
  NamedTensors tensors_;
  std::vector<CArray> arrays_;
  std::vector<ValueId> last_reader_;
  std::vector<ValueId> holders_;  ///< The value that each scratch array holds.
  std::map<ValueId, Sequence> sequences_;
};

}  // namespace qflint
