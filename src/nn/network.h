// A network is a graph of layers. It gives each tensor's offset in one flat array of floats, a
// "block", and holds no values itself. The weights, their grads, Adam's moments and the target
// network are each such a block.
//
// The actors of a multi-agent team are one network, with an input and an output for each agent. An
// ensemble of critics is one network too, with an output for each member.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nn/layer.h"

namespace qflint {

inline constexpr std::size_t max_nodes = 1 << 15;

/// A layer and its output value.
struct Node {
  std::string name;
  Layer layer;
  std::vector<ValueId> inputs;
  ValueShape shape;
  std::vector<TensorSpec> tensors = {};
  /// Floats saved for the backward pass. This and `multiply_adds` are per example, with text at its
  /// full length.
  std::size_t tape = 0;
  double multiply_adds = 0;
  int state_size = 0;  ///< The number of columns that it has in the network's hidden state.
  int state_start = 0;

  [[nodiscard]] bool is_input() const { return inputs.empty(); }
  [[nodiscard]] std::size_t parameter_count() const;
};

/// A value at which a network can be split, and its name as an input of the part that follows.
struct Cut {
  std::string name;
  ValueId value;
};

/// A node can read only earlier ones, so there is no cycle, and their order is the forward order.
class Network {
 public:
  ValueId add_input(std::string name, ValueShape shape);

  /// Refuses inputs that the layer cannot take, and a network that has grown too large. `label`
  /// names the layer in the error message.
  ValueId add(std::string name, Layer layer, std::vector<ValueId> inputs, const std::string& label);

  void add_output(ValueId value) { outputs_.push_back(value); }

  /// Makes room in the block for a learnt tensor that belongs to no layer, and returns its offset.
  /// A sub-network from `part` does not have such tensors.
  std::size_t add_tensor(TensorSpec tensor);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const Node& operator[](ValueId value) const { return nodes_[value]; }
  [[nodiscard]] const std::vector<ValueId>& outputs() const { return outputs_; }
  [[nodiscard]] std::optional<ValueId> find(const std::string& name) const;

  /// For each value, how many times it is read. Being an output counts as one read.
  [[nodiscard]] std::vector<int> readers() const;

  /// All the tensors, in the order of the block.
  [[nodiscard]] std::vector<TensorSpec> tensors() const;

  /// The number of floats in a block. The gaps between tensors stay zero.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t parameter_count() const;

  /// The number of floats in the recurrent hidden state. A `part` keeps the whole network's size.
  [[nodiscard]] int state_size() const { return state_size_; }

  /// Per example, the floats that a pass holds and the multiply-adds that it performs.
  [[nodiscard]] double activation_count() const { return activation_count_; }
  [[nodiscard]] double multiply_adds() const { return multiply_adds_; }

  /// The sub-network that leads to `outputs`, from the inputs or else from the cuts. It reads the
  /// same block as this network.
  [[nodiscard]] Network part(std::span<const ValueId> outputs,
                             std::span<const Cut> cuts = {}) const;

  /// A copy whose block holds only its own tensors. `prefix` is stripped from the names.
  [[nodiscard]] Network compacted(const std::string& prefix = "") const;

 private:
  ValueId append(Node node);
  void fit(Node& node);
  void count(const Node& node);

  std::vector<Node> nodes_;
  std::vector<ValueId> outputs_;
  std::vector<TensorSpec> own_tensors_;
  std::map<std::string, ValueId> by_name_;
  std::size_t size_ = 0;
  int state_size_ = 0;
  double activation_count_ = 0;
  double multiply_adds_ = 0;
  double values_read_ = 0;
};

}  // namespace qflint
