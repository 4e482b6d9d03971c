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
  /// A sequence is never stored. Its layers run a word at a time, inside the loop of its mean.
  struct Sequence {
    std::vector<std::string> before;  ///< Statements.
    std::vector<std::string> each_word;
    std::string features;  ///< Of word `t`.
  };

  CWriter(CSource& file, const PolicyModel& model, const CInputs& inputs);

  /// An input as it is, which may be an observation's bytes in their own order...
  [[nodiscard]] const CArray& raw(const Node& node, std::size_t index = 0) const {
    return arrays_[node.inputs[index]];
  }
  /// ...and as a layer would have made it.
  std::string floats(const Node& node, std::size_t index = 0);

  /// Writes an input into `y` as floats, in its own order or else as a layer would have made it.
  void copy(ValueId value, const CArray& y, bool as_layer);

  /// An array that no value still to be read is in. `in_place` allows that of its own input.
  std::string output(const Node& node, bool in_place = false);

  std::string tensor(const Node& node, const char* name) {
    return source.constant(tensors_.of(node, name));
  }

  /// A tensor of weights as inputs x outputs.
  std::string matrix(const Node& node, const char* name);

  /// Defines the matrix multiplication for these types of weights and of input.
  void define_matmul(bool of_int8, bool of_bytes);

  /// The arguments that stand for a node's weights: floats, or int8 levels and then their scales.
  std::string weights(const Node& node);

  /// A layer reads bytes itself, since a copy in floats would take four times their RAM. This
  /// defines a routine for the type of `x`, and gives the end of its name.
  const char* define_for(const CArray& x, std::string_view routine);

  /// Defines the geometry of a convolution or a pool, and gives its name.
  std::string define_window(const Node& node, const kernels::ConvolutionShape& shape);

  Sequence& sequence(ValueId value) { return sequences_[value]; }

  /// The ids of the words that a node's input is for, and how many there may be.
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
  std::vector<ValueId> holders_;  ///< Of each array of working memory.
  std::map<ValueId, Sequence> sequences_;
};

}  // namespace qflint
