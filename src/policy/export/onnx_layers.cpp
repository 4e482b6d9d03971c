// Each kind of layer as ONNX's operators.
#include "policy/export/onnx_layers.h"

#include <algorithm>
#include <numbers>

#include "policy/export/onnx_input.h"

namespace qflint {
namespace {

class OnnxLayers {
 public:
  OnnxLayers(OnnxGraph& graph, const PolicyModel& model)
      : graph_(graph), network_(model.network), tensors_(model), int8_(model.settings.int8) {
    const Frames frames(model.settings.observation, model.settings.frames);
    for (const FramePart& part : frames.parts()) {
      inputs_[part.port.name] = see_part(graph, part, statistics_of(model, frames, part));
    }
    if (frames.shares().empty()) return;
    Integers widths;
    for (const Port& share : frames.shares()) widths.push_back(share.shape.size());
    Shaped& all = inputs_[frames.parts()[0].port.name];
    all.reshape(graph, {frames.vector_size()});
    const Names shares = graph.split(all.name, widths);
    for (std::size_t i = 0; i < shares.size(); ++i) {
      inputs_[frames.shares()[i].name] = {shares[i], {widths[i]}};
    }
  }

  OnnxGraph::Names add_all() {
    if (network_.state_size() > 0) take_state();
    for (const Node& node : network_.nodes()) {
      values_.push_back(
          std::visit([&](const auto& layer) { return add(layer, node); }, node.layer));
    }
    Names outputs;
    for (const ValueId output : network_.outputs()) outputs.push_back(values_[output]);
    if (!next_states_.empty())
      outputs.push_back(graph_.node("Concat", next_states_, {{"axis", 1}}));
    return outputs;
  }

 private:
  using Integers = OnnxGraph::Integers;
  using Names = OnnxGraph::Names;

  std::string add(const layers::Input& /*layer*/, const Node& node) {
    return inputs_.at(node.name).name;
  }

  std::string add(const layers::Dense& /*layer*/, const Node& node) {
    return graph_.node("Gemm", {row(node.inputs[0]), weights(node), tensor(node, "bias")},
                       {{"transB", 1}});
  }

  std::string add(const layers::Conv2d& layer, const Node& node) {
    const std::string x = int8_ ? rounded(node) : input(node);
    return graph_.node("Conv", {x, weights(node), tensor(node, "bias")}, window(layer.settings));
  }

  std::string add(const layers::MaxPool& layer, const Node& node) {
    return graph_.node("MaxPool", {input(node)}, window(layer.settings));
  }

  std::string add(const layers::Activate& layer, const Node& node) {
    std::string z = input(node);
    switch (layer.function) {
      case Activation::identity: break;
      case Activation::relu: return graph_.node("Relu", {z});
      case Activation::tanh: return graph_.node("Tanh", {z});
      case Activation::elu: return graph_.node("Elu", {z});
      case Activation::leaky_relu: return graph_.node("LeakyRelu", {z});
      case Activation::silu: return graph_.node("Mul", {z, graph_.node("Sigmoid", {z})});
      case Activation::gelu:
        const std::string erf = graph_.node("Erf", {with("Div", z, std::numbers::sqrt2_v<float>)});
        return with("Mul", graph_.node("Mul", {z, with("Add", erf, 1)}), 0.5F);
    }
    return z;
  }

  /// Each row's first value is subtracted beforehand, as it is in the kernels.
  std::string add(const layers::LayerNorm& /*layer*/, const Node& node) {
    std::string x = input(node);
    if (node.shape.image) x = graph_.node("Transpose", {x}, {{"perm", Integers{0, 2, 3, 1}}});
    const std::string first = graph_.node("Gather", {x, graph_.integers({0})}, {{"axis", -1}});
    x = graph_.node("LayerNormalization",
                    {graph_.node("Sub", {x, first}), tensor(node, "weight"), tensor(node, "bias")});
    return node.shape.image ? graph_.node("Transpose", {x}, {{"perm", Integers{0, 3, 1, 2}}}) : x;
  }

  std::string add(const layers::Rescale& /*layer*/, const Node& node) {
    std::string x = input(node);
    for (const auto& [operation, name] :
         {std::pair("Sub", "mean"), {"Mul", "scale"}, {"Max", "low"}, {"Min", "high"}}) {
      Tensor values = tensors_.of(node, name);
      if (node.shape.image) values.shape.resize(3, 1);
      x = graph_.node(operation, {x, graph_.constant(values)});
    }
    return x;
  }

  std::string add(const layers::Add& /*layer*/, const Node& node) {
    return graph_.node("Add", {input(node, 0), input(node, 1)});
  }

  std::string add(const layers::Concat& /*layer*/, const Node& node) {
    Names rows;
    for (const ValueId part : node.inputs) rows.push_back(row(part));
    return graph_.node("Concat", rows, {{"axis", 1}});
  }

  // A sequence is [tokens][batch][features], since time comes first in ONNX's LSTM.

  std::string add(const layers::Embedding& /*layer*/, const Node& node) {
    return graph_.node("Gather", {tensor(node, "weight"), values_[node.inputs[0]]});
  }

  std::string add(const layers::Recurrent& layer, const Node& node) {
    const kernels::RecurrentShape shape = layer.shape;
    // PyTorch's gates are r, z, n and i, f, g, o. ONNX's are z, r, n and i, o, f, g.
    const Integers order = shape.is_gru() ? Integers{1, 0, 2} : Integers{0, 3, 1, 2};
    const auto gates = [&](Tensor joined, std::initializer_list<const char*> names) {
      for (const char* name : names) {
        const std::vector<float>& values = tensors_.of(node, name).values;
        const auto size = std::ssize(values) / std::ssize(order);
        for (const std::int64_t gate : order) {
          std::copy_n(values.begin() + gate * size, size, std::back_inserter(joined.values));
        }
      }
      return graph_.constant(joined);
    };
    const bool reads_words = node.shape.is_sequence();
    Names inputs = {
        reads_words ? values_[node.inputs[0]] : with_axis("Unsqueeze", input(node), 0),
        gates({node.name + ".W", {1, shape.gates(), shape.inputs}, {}}, {"weight_ih_l0"}),
        gates({node.name + ".R", {1, shape.gates(), shape.units}, {}}, {"weight_hh_l0"}),
        gates({node.name + ".B", {1, 2 * shape.gates()}, {}}, {"bias_ih_l0", "bias_hh_l0"}),
        reads_words ? graph_.cast(lengths(real_words(node)), OnnxGraph::Type::int32) : ""};
    const std::size_t first = next_states_.size();
    const std::size_t pieces = node.state_size / shape.units;
    for (std::size_t i = first; i < first + pieces; ++i) {
      inputs.push_back(with_axis("Unsqueeze", states_[i], 0));
    }
    OnnxGraph::Attributes attributes = {{"hidden_size", shape.units}};
    if (shape.is_gru()) attributes["linear_before_reset"] = 1;
    const Names results =
        graph_.node(shape.is_gru() ? "GRU" : "LSTM", inputs, attributes, 1 + pieces);
    if (reads_words) return with_axis("Squeeze", results[0], 1);
    for (std::size_t i = 1; i <= pieces; ++i)
      next_states_.push_back(with_axis("Squeeze", results[i], 0));
    return next_states_[first];
  }

  std::string with_axis(const char* operation, const std::string& x, std::int64_t axis) {
    return graph_.node(operation, {x, graph_.integers({axis})});
  }

  /// Splits the input `state` into each h and each c.
  void take_state() {
    Integers widths;
    for (const Node& node : network_.nodes()) {
      widths.insert(widths.end(), node.state_size / node.shape.size(), node.shape.size());
    }
    states_ = graph_.split(graph_.input("state", OnnxGraph::Type::float32, {network_.state_size()}),
                           widths);
  }

  /// ONNX does not say what h is past a sentence's end, so padding is given a weight of zero.
  std::string add(const layers::MeanPool& /*layer*/, const Node& node) {
    const std::string real = real_words(node);
    std::string shares = graph_.node("Div", {real, with("Max", lengths(real), 1)});
    shares = graph_.node("Unsqueeze", {shares, graph_.integers({2})});
    return graph_.node(
        "ReduceSum", {graph_.node("Mul", {values_[node.inputs[0]], shares}), graph_.integers({0})},
        {{"keepdims", 0}});
  }

  std::string add(const layers::Dueling& layer, const Node& node) {
    const int actions = node.shape.size() / layer.atoms;
    const Names streams = graph_.split(by_action(node, layer.atoms), {1, actions});
    const std::string mean = graph_.node("ReduceMean", {streams[1]}, {{"axes", Integers{1}}});
    const std::string q = graph_.node("Add", {streams[0], graph_.node("Sub", {streams[1], mean})});
    return layer.atoms > 1 ? graph_.node("Flatten", {q}) : q;
  }

  /// Each factor's head lies along an axis of its own, so their sum is broadcast to every action.
  std::string add(const layers::Factored& layer, const Node& node) {
    Integers widths(layer.leading, layer.atoms);
    for (const std::int64_t size : layer.sizes) widths.push_back(size * layer.atoms);
    const Names parts = graph_.split(input(node), widths);
    Names heads;
    for (std::size_t k = 0; k < layer.sizes.size(); ++k) {
      Integers shape(layer.sizes.size(), 1);
      shape[k] = layer.sizes[k];
      if (layer.atoms > 1) shape.push_back(layer.atoms);
      heads.push_back(graph_.reshape(parts[layer.leading + k], shape));
    }
    std::string q = with("Div", graph_.node("Flatten", {graph_.node("Sum", heads)}),
                         static_cast<float>(heads.size()));
    return layer.leading > 0 ? graph_.node("Concat", {parts[0], q}, {{"axis", 1}}) : q;
  }

  std::string add(const layers::ExpectedValue& layer, const Node& node) {
    const std::string x = by_action(node, layer.atoms);
    if (!layer.categorical) {
      return graph_.node("ReduceMean", {x}, {{"axes", Integers{2}}, {"keepdims", 0}});
    }
    Tensor z = {node.name + ".atoms", {layer.atoms}, {}};
    for (int i = 0; i < layer.atoms; ++i) z.values.push_back(layer.support().z(i));
    return graph_.node("MatMul", {graph_.node("Softmax", {x}), graph_.constant(z)});
  }

  /// A head's input, with an axis for its atoms if it has them.
  std::string by_action(const Node& node, int atoms) {
    const int size = network_[node.inputs[0]].shape.size();
    return atoms > 1 ? graph_.reshape(input(node), {size / atoms, atoms}) : input(node);
  }

  /// A vector, or an image as channels x height x width.
  std::string input(const Node& node, std::size_t index = 0) {
    const ValueId id = node.inputs[index];
    const ValueShape& shape = network_[id].shape;
    if (!shape.image) return row(id);
    if (!network_[id].is_input()) return values_[id];
    Shaped x = inputs_.at(network_[id].name);
    if (shape.channels > 1) {
      x.reshape(graph_, {shape.planes, shape.height, shape.width, shape.channels});
      x = {graph_.node("Transpose", {x.name}, {{"perm", Integers{0, 1, 4, 2, 3}}})};
    }
    x.reshape(graph_, {shape.depth(), shape.height, shape.width});
    return x.name;
  }

  std::string row(ValueId id) {
    const Node& node = network_[id];
    if (!node.is_input())
      return node.shape.image ? graph_.node("Flatten", {values_[id]}) : values_[id];
    Shaped x = inputs_.at(node.name);
    x.reshape(graph_, {node.shape.size()});
    return x.name;
  }

  std::string tensor(const Node& node, const char* name) {
    return graph_.constant(tensors_.of(node, name));
  }

  /// A runtime multiplies int8 weights by their scales once, as it loads the model.
  std::string weights(const Node& node) {
    std::optional<QuantisedTensor> int8 = tensors_.quantised(node);
    if (!int8) return tensor(node, "weight");
    const Tensor& whole = tensors_.of(node, "weight");
    const std::string quantised =
        graph_.initializer(whole.name, OnnxGraph::Type::int8, whole.shape, int8->bytes());
    int8->scales.shape.resize(whole.shape.size(), 1);
    return graph_.node(
        "Mul", {graph_.cast(quantised, OnnxGraph::Type::float32), graph_.constant(int8->scales)});
  }

  /// An int8 convolution's input, quantised as in kernels/ops/quantised.h and then dequantised.
  std::string rounded(const Node& node) {
    const auto apply = [&](const char* operation, const Names& inputs) {
      return graph_.node(operation, inputs);
    };
    const std::string x = input(node);
    constexpr float top = kernels::max_quantised;
    if (network_[node.inputs[0]].shape.type == ElementType::uint8) {
      const std::string nearest = apply("Round", {with("Add", with("Mul", x, 127.5F), 0.25F)});
      return with("Mul", with("Min", nearest, top), kernels::Quantiser::of_bytes().step);
    }
    const OnnxGraph::Attributes example = {{"axes", Integers{1, 2, 3}}};
    const std::string low = with("Min", graph_.node("ReduceMin", {x}, example), 0);
    const std::string high = with("Max", graph_.node("ReduceMax", {x}, example), 0);
    const std::string step = with("Max", with("Div", apply("Sub", {high, low}), top), 1e-30F);
    const std::string least = apply("Round", {apply("Div", {low, step})});
    const std::string nearest = apply("Round", {apply("Mul", {x, apply("Reciprocal", {step})})});
    return apply("Mul",
                 {apply("Min", {apply("Max", {nearest, least}), with("Add", least, top)}), step});
  }

  std::string with(const char* operation, const std::string& x, float number) {
    return graph_.node(operation, {x, graph_.scalar(number)});
  }

  static OnnxGraph::Attributes window(const Convolution& fitted) {
    const auto& [filters, kernel, stride, padding, pad] = fitted;
    return {{"kernel_shape", Integers{kernel[0], kernel[1]}},
            {"strides", Integers{stride[0], stride[1]}},
            {"pads", Integers{pad[0], pad[2], pad[1], pad[3]}}};
  }

  /// A mask over the text behind a node's input: 1 for each token, and 0 for padding.
  std::string real_words(const Node& node) {
    const std::string& words = values_[network_[node.inputs[0]].shape.text];
    return graph_.cast(graph_.cast(words, OnnxGraph::Type::boolean), OnnxGraph::Type::float32);
  }

  std::string lengths(const std::string& real) {
    return graph_.node("ReduceSum", {real, graph_.integers({0})}, {{"keepdims", 0}});
  }

  OnnxGraph& graph_;
  const Network& network_;
  NamedTensors tensors_;
  bool int8_;
  std::map<std::string, Shaped> inputs_;
  Names values_;
  Names states_;
  Names next_states_;
};

}  // namespace

OnnxGraph::Names add_network(OnnxGraph& graph, const PolicyModel& model) {
  return OnnxLayers(graph, model).add_all();
}

}  // namespace qflint
