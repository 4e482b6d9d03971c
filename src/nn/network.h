// A network is a graph of layers. It says where each tensor lies in one flat block, and holds no
// values itself: the weights, their gradients, Adam's moments and the target are each such a block.
//
// A team's actors are one network, with an input and an output for each agent. An ensemble of
// critics is one too, with an output for each member.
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

/// A layer, and the value that it gives.
struct Node {
  std::string name;
  Layer layer;
  std::vector<ValueId> inputs;
  ValueShape shape;
  std::vector<TensorSpec> tensors = {};
  std::size_t tape = 0;  ///< These two are for one example. Text counts at its full length.
  double multiply_adds = 0;
  int state_size = 0;  ///< Its columns of the network's recurrent state.
  int state_start = 0;

  [[nodiscard]] bool is_input() const { return inputs.empty(); }
  [[nodiscard]] std::size_t parameter_count() const;
};

/// A value within a network, and a name for it as an input of what follows it.
struct Cut {
  std::string name;
  ValueId value;
};

/// A node can read only earlier ones, so there is no cycle, and their order is the forward order.
class Network {
 public:
  ValueId add_input(std::string name, ValueShape shape);

  /// Refuses inputs that the layer cannot take, and a network that has grown too large. `label` is
  /// what the refusal calls the layer.
  ValueId add(std::string name, Layer layer, std::vector<ValueId> inputs, const std::string& label);

  void add_output(ValueId value) { outputs_.push_back(value); }

  /// Makes room in the block for values that are learnt but are no layer's, and gives their offset.
  /// A part of the network does not have them.
  std::size_t add_tensor(TensorSpec tensor);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const Node& operator[](ValueId value) const { return nodes_[value]; }
  [[nodiscard]] const std::vector<ValueId>& outputs() const { return outputs_; }
  [[nodiscard]] std::optional<ValueId> find(const std::string& name) const;

  /// For each value, how many times it is read. To be an output counts as once.
  [[nodiscard]] std::vector<int> readers() const;

  /// In the order of the block.
  [[nodiscard]] std::vector<TensorSpec> tensors() const;

  /// Floats in a block. The gaps between tensors stay zero.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t parameter_count() const;

  /// Floats that last from one step of an episode to the next. A part has its whole's.
  [[nodiscard]] int state_size() const { return state_size_; }

  /// Floats that a pass holds for each example, and multiply-adds that it spends on each.
  [[nodiscard]] double activation_count() const { return activation_count_; }
  [[nodiscard]] double multiply_adds() const { return multiply_adds_; }

  /// Only the nodes that lead to `outputs`, from the inputs or else from the cuts. It reads the
  /// same block as this does.
  [[nodiscard]] Network part(std::span<const ValueId> outputs,
                             std::span<const Cut> cuts = {}) const;

  /// The same, with a block that holds its own tensors and no others. Names lose `prefix`.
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
