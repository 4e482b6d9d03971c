#include "nn/network.h"

#include <algorithm>

#include "core/text.h"

namespace qflint {
namespace {

using layers::Reads;

constexpr double max_parameters = 1 << 28;
// A convolution's cost is not bounded by its weights, so a tiny file could otherwise ask for hours.
constexpr double max_activations = 1 << 26;
constexpr double max_multiply_adds = std::int64_t{1} << 32;

constexpr std::size_t floats_in_a_cache_line = 16;

/// The shape in which a layer receives a value. Refuses a value that the layer cannot read.
ValueShape as_read(const ValueShape& shape, const layers::Traits& traits) {
  const bool text = shape.type == ElementType::text;
  require(text == (traits.reads == Reads::text),
          "text goes to an embedding, and nothing else does");
  require(traits.reads == Reads::steps || shape.is_sequence() == (traits.reads == Reads::sequences),
          "a sequence goes to an LSTM or to its mean, and nothing else does");
  require(shape.image || !traits.needs_image, "it needs an image");
  return traits.reads == Reads::floats ? shape.as_output() : shape;
}

}  // namespace

std::size_t Node::parameter_count() const {
  std::size_t count = 0;
  for (const TensorSpec& tensor : tensors) count += tensor.size();
  return count;
}

ValueId Network::append(Node node) {
  const auto id = static_cast<ValueId>(nodes_.size());
  require(nodes_.size() < max_nodes, "a network has at most {} layers", max_nodes);
  require(by_name_.emplace(node.name, id).second, "two layers are named '{:.80}'", node.name);
  nodes_.push_back(std::move(node));
  return id;
}

ValueId Network::add_input(std::string name, ValueShape shape) {
  if (shape.type == ElementType::text) shape.text = static_cast<ValueId>(nodes_.size());
  return append({std::move(name), layers::Input{}, {}, shape});
}

ValueId Network::add(std::string name, Layer layer, std::vector<ValueId> inputs,
                     const std::string& label) {
  Node node = {std::move(name), std::move(layer), std::move(inputs), {}};
  try {
    fit(node);
    count(node);
  } catch (const InputError& error) {
    std::vector<std::string> shapes;
    for (const ValueId input : node.inputs) shapes.push_back(to_string(nodes_[input].shape));
    refuse("{} ({}) cannot take {:.200}: {}", label, kind_of(node.layer),
           shapes.empty() ? "nothing" : join(shapes, " and "), error.what());
  }
  return append(std::move(node));
}

std::size_t Network::add_tensor(TensorSpec tensor) {
  tensor.offset = size_;
  size_ = kernels::round_up(size_ + tensor.size(), floats_in_a_cache_line);
  return own_tensors_.emplace_back(std::move(tensor)).offset;
}

void Network::fit(Node& node) {
  const layers::Traits& traits = traits_of(node.layer);
  require(!node.inputs.empty() && (traits.inputs == 0 || traits.inputs == std::ssize(node.inputs)),
          "it cannot have {} inputs", node.inputs.size());
  std::vector<ValueShape> shapes;
  for (const ValueId input : node.inputs) shapes.push_back(as_read(nodes_[input].shape, traits));
  std::visit(
      [&](auto& layer) {
        node.shape = layer.fit(shapes);
        node.tensors = layer.tensors(shapes);
        node.tape = layer.tape(shapes);
        node.multiply_adds = layer.multiply_adds(shapes);
        node.state_size = layer.state(shapes);
      },
      node.layer);
  node.state_start = state_size_;
  state_size_ += node.state_size;

  std::size_t end = size_;
  for (TensorSpec& tensor : node.tensors) {
    tensor.name = node.name + "." + tensor.name;
    tensor.offset = tensor.packed ? end : size_;
    end = tensor.offset + tensor.size();
    size_ = kernels::round_up(end, floats_in_a_cache_line);
  }
}

void Network::count(const Node& node) {
  // An activation straight after its layer is usually fused into it, and takes no memory.
  const bool fused = std::holds_alternative<layers::Activate>(node.layer) &&
                     node.inputs[0] + 1 == std::ssize(nodes_) &&
                     traits_of(nodes_.back().layer).fuses;
  activation_count_ += fused ? 0 : static_cast<double>(node.shape.size() + node.tape);
  multiply_adds_ += node.multiply_adds;
  for (const ValueId input : node.inputs) values_read_ += nodes_[input].shape.size();

  require(static_cast<double>(size_) <= max_parameters,
          "the network is too large: it has more than {} parameters", max_parameters);
  require(activation_count_ <= max_activations,
          "the network is too large: one example fills more than {} values", max_activations);
  require(std::max(multiply_adds_, values_read_) <= max_multiply_adds,
          "the network is too large: one example takes more than {} multiply-adds",
          max_multiply_adds);
}

std::optional<ValueId> Network::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<int> Network::readers() const {
  std::vector<int> counts(nodes_.size());
  for (const ValueId output : outputs_) ++counts[output];
  for (const Node& node : nodes_) {
    for (const ValueId input : node.inputs) ++counts[input];
  }
  return counts;
}

std::vector<TensorSpec> Network::tensors() const {
  std::vector<TensorSpec> all;
  for (const Node& node : nodes_) all.insert(all.end(), node.tensors.begin(), node.tensors.end());
  all.insert(all.end(), own_tensors_.begin(), own_tensors_.end());
  return all;
}

std::size_t Network::parameter_count() const {
  std::size_t count = 0;
  for (const Node& node : nodes_) count += node.parameter_count();
  for (const TensorSpec& tensor : own_tensors_) count += tensor.size();
  return count;
}

Network Network::part(std::span<const ValueId> outputs, std::span<const Cut> cuts) const {
  const auto cut_at = [&](ValueId id) { return std::ranges::find(cuts, id, &Cut::value); };
  std::vector<bool> needed(nodes_.size());
  for (const ValueId output : outputs) needed[output] = true;
  for (auto id = static_cast<ValueId>(nodes_.size()); id-- > 0;) {
    if (!needed[id] || cut_at(id) != cuts.end()) continue;
    for (const ValueId input : nodes_[id].inputs) needed[input] = true;
  }

  Network part;
  std::vector<ValueId> ids(nodes_.size());
  for (ValueId id = 0; id < std::ssize(nodes_); ++id) {
    if (!needed[id]) continue;
    Node node = nodes_[id];
    if (const auto cut = cut_at(id); cut != cuts.end() || node.is_input()) {
      ids[id] = part.add_input(cut != cuts.end() ? cut->name : node.name, node.shape);
      continue;
    }
    for (ValueId& input : node.inputs) input = ids[input];
    if (node.shape.is_sequence()) node.shape.text = ids[node.shape.text];
    part.count(node);
    ids[id] = part.append(std::move(node));
  }
  for (const ValueId output : outputs) part.add_output(ids[output]);
  part.size_ = size_;
  part.state_size_ = state_size_;
  return part;
}

Network Network::compacted(const std::string& prefix) const {
  Network copy;
  for (const Node& node : nodes_) {
    const std::string name = node.name.substr(node.name.starts_with(prefix) ? prefix.size() : 0);
    if (node.is_input()) {
      copy.add_input(name, node.shape);
    } else {
      copy.add(name, node.layer, node.inputs, name);
    }
  }
  copy.outputs_ = outputs_;
  return copy;
}

}  // namespace qflint
