#include "nn/lowering.h"

#include <algorithm>
#include <map>
#include <utility>

namespace qflint {
namespace {

using layers::Operand;
using layers::Reads;

class Lowering {
 public:
  Lowering(kernels::Device& device, const Network& network, const LoweringOptions& options)
      : device_(device),
        network_(network),
        options_(options),
        readers_(network.readers()),
        wants_grad_(readers_.size()),
        has_grad_(readers_.size()),
        values_(readers_.size()) {}

  Lowered run(const InputViews& inputs, std::span<const OutputView> outputs) {
    for (std::size_t i = 0; i < network_.outputs().size(); ++i) {
      outputs_[network_.outputs()[i]] = i < outputs.size() ? outputs[i] : OutputView{};
    }
    for (ValueId id = 0; id < std::ssize(values_); ++id) {
      if (network_[id].is_input()) {
        bind(id, inputs.at(network_[id].name));
      } else {
        id = add_stage(id);
      }
    }
    for (const auto& [id, view] : outputs_) {
      if (!wants_grad_[id]) continue;
      values_[id].grad = view.grad.data != nullptr ? view.grad : take(values_[id].shape.size());
      has_grad_[id] = true;
    }
    std::for_each(stages_.rbegin(), stages_.rend(), [&](Stage& stage) { plan_backward(stage); });
    return {std::move(stages_), std::move(values_), std::move(memory_)};
  }

 private:
  std::byte* take_bytes(std::size_t bytes) { return memory_.emplace_back(device_, bytes).data(); }

  kernels::Matrix take(std::size_t columns) {
    return {reinterpret_cast<float*>(take_bytes(options_.rows * columns * sizeof(float))),
            static_cast<int>(columns)};
  }

  template <class Kind>
  [[nodiscard]] const Kind* as(ValueId id) const {
    return std::get_if<Kind>(&network_[id].layer);
  }

  /// The next node, if it is of this kind and nothing else reads `id`.
  template <class Kind>
  [[nodiscard]] const Kind* only_reader(ValueId id) const {
    const bool follows = readers_[id] == 1 && id + 1 < std::ssize(values_) &&
                         network_[id + 1].inputs == std::vector{id};
    return follows ? as<Kind>(id + 1) : nullptr;
  }

  void bind(ValueId id, const InputView& view) {
    values_[id] = {network_[id].shape, view.data,       view.stride,    view.activation,
                   view.grad,          view.grad_begin, view.grad_count};
    wants_grad_[id] = view.grad.data != nullptr;
  }

  /// Adds a stage that starts at `first`, and returns the last node that is fused into it.
  ValueId add_stage(ValueId first) {
    const Node& node = network_[first];
    Stage& stage = stages_.emplace_back(Stage{node.layer, {&device_, options_.rows}, first, first});
    layers::Call& call = stage.call;
    call.has_backward = options_.gradients != nullptr && !node.tensors.empty();
    for (const ValueId input : node.inputs) {
      call.inputs.push_back(read(stage, input));
      call.has_backward = call.has_backward || wants_grad_[input];
    }
    if (const ValueId text = call.input().shape.text; text >= 0) {
      call.tokens = static_cast<const std::int32_t*>(values_[text].data);
    }
    call.tape = take(node.tape).data;
    if (node.state_size > 0) stage.state_start = node.state_start;
    if (const auto* convolution = as<layers::Conv2d>(first);
        convolution != nullptr && options_.int8) {
      kernels::QuantisedConvolution op = {};
      op.shape = convolution->shape;
      call.int8_scratch = take_bytes(kernels::simd::scratch_bytes_for(op));
    }

    take_in(stage);
    while (!call.stack.empty() && call.stack.size() < kernels::max_dense_layers &&
           only_reader<layers::Dense>(stage.last) != nullptr) {
      if (call.has_backward) call.stack.back().grad = take(call.stack.back().outputs);
      ++stage.last;
      take_in(stage);
    }
    values_[stage.last] = call.output;
    wants_grad_[stage.last] = call.has_backward;
    return stage.last;
  }

  /// Adds the stage's last node to its call, with any activation that can be fused into it.
  void take_in(Stage& stage) {
    layers::Call& call = stage.call;
    const Node& node = network_[stage.last];
    for (const TensorSpec& tensor : node.tensors) {
      stage.offsets.push_back(tensor.offset);
      call.tensors.push_back(nullptr);
      call.gradients.push_back(options_.gradients != nullptr ? options_.gradients + tensor.offset
                                                             : nullptr);
    }
    const bool dense = as<layers::Dense>(stage.last) != nullptr;
    const auto* next = only_reader<layers::Activate>(stage.last);
    const bool fuses =
        next != nullptr && traits_of(node.layer).fuses && kernels::is_fusable(next->function);
    stage.last += fuses ? 1 : 0;

    const Activation activation = fuses ? next->function : Activation::identity;
    const kernels::Matrix y = place_for(stage);
    call.output = {node.shape, y.data, y.stride, activation, {}, 0, node.shape.size()};
    if (!dense || options_.int8) return;
    call.stack.push_back({.inputs = network_[node.inputs[0]].shape.size(),
                          .outputs = node.shape.size(),
                          .activation = activation,
                          .weights = nullptr,
                          .bias = nullptr,
                          .output = y,
                          .weight_gradient = call.gradients.rbegin()[1],
                          .bias_gradient = call.gradients.back()});
  }

  kernels::Matrix place_for(Stage& stage) {
    const int size = network_[stage.last].shape.size();
    const auto output = outputs_.find(stage.last);
    if (output != outputs_.end()) {
      return output->second.values.data != nullptr ? output->second.values : take(size);
    }
    stage.runs_forward =
        as<layers::Concat>(stage.last) == nullptr || !lie_joined(stage.call.inputs);
    return stage.runs_forward ? take(size) : stage.call.input().matrix();
  }

  static bool lie_joined(std::span<const Operand> parts) {
    int columns = 0;
    for (const Operand& part : parts) {
      if (part.shape.interleaving() != 1 || part.stride != parts[0].stride ||
          columns + part.shape.size() > part.stride ||
          part.floats() != parts[0].floats() + columns) {
        return false;
      }
      columns += part.shape.size();
    }
    return true;
  }

  /// A value in the form that a stage reads. Each conversion is made once, for its first reader.
  Operand read(Stage& stage, ValueId id) {
    const layers::Traits& traits = traits_of(stage.layer);
    Operand x = {values_[id].shape, values_[id].data, values_[id].stride};
    const int size = x.shape.size();
    const auto convert = [&](Conversion kind, const auto& queue) {
      const auto [entry, is_new] = converted_.try_emplace({id, kind});
      if (is_new) queue(entry->second = take(size));
      x.data = entry->second.data;
      x.stride = size;
    };
    if (x.shape.type == ElementType::uint8 && traits.reads != Reads::images) {
      convert(Conversion::scale, [&](kernels::Matrix y) {
        stage.scalings.push_back(
            {static_cast<std::uint8_t*>(x.data), y.data, static_cast<std::size_t>(size)});
      });
      x.shape.type = ElementType::float32;
    }
    if (traits.reads == Reads::floats && x.shape.image && x.shape.planes > 1) {
      convert(Conversion::interleave, [&](kernels::Matrix y) {
        stage.rearrangements.push_back(
            {x.matrix(), y, 0, x.shape.planes, x.shape.pixels(), x.shape.channels});
      });
    } else if (x.stride != size && !traits.strided) {
      convert(Conversion::close_up, [&](kernels::Matrix y) {
        stage.rearrangements.push_back({x.matrix(), y, 0, 1, size});
      });
    }
    if (traits.reads == Reads::floats) x.shape = x.shape.as_output();
    return x;
  }

  void plan_backward(Stage& stage) {
    if (!has_grad_[stage.last]) return;
    stage.runs_backward = true;
    layers::Call& call = stage.call;
    call.output.grad = values_[stage.last].grad;
    if (!call.stack.empty()) call.stack.back().grad = call.output.grad;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const ValueId input = network_[stage.first].inputs[i];
      if (wants_grad_[input]) direct_grad(stage, call.inputs[i], input);
    }
  }

  /// Tells a stage where to write the grad of one of its inputs.
  void direct_grad(Stage& stage, Operand& input, ValueId id) {
    const auto [owner, column] = stage.call.stack.empty() ? std::pair(id, 0) : owner_of_grad(id);
    Operand& value = values_[owner];
    if (value.grad.data == nullptr) value.grad = take(value.grad_count);
    const bool accumulates = has_grad_[owner];
    has_grad_[owner] = true;

    const bool fuses_input_grad = traits_of(stage.layer).fuses_input_grad;
    input.grad = accumulates ? take(value.grad_count) : value.grad;
    input.grad_begin = column + value.grad_begin;
    input.grad_count = value.grad_count;
    input.activation = fuses_input_grad ? value.activation : Activation::identity;
    const Activation left = fuses_input_grad ? Activation::identity : value.activation;
    if (!accumulates && left == Activation::identity) return;
    stage.sums.push_back({left, 0, value.grad_count, value.matrix().from(value.grad_begin),
                          input.grad, value.grad, accumulates});
  }

  /// If `id` is a concatenation of which only one part needs a grad, and that part is not
  /// interleaved, returns the part and its first column. Otherwise returns `id` and 0.
  [[nodiscard]] std::pair<ValueId, int> owner_of_grad(ValueId id) const {
    const std::vector<ValueId>& parts = network_[id].inputs;
    const auto wants = [&](ValueId part) -> bool { return wants_grad_[part]; };
    if (as<layers::Concat>(id) == nullptr || std::ranges::count_if(parts, wants) != 1)
      return {id, 0};
    int column = 0;
    auto part = parts.begin();
    for (; !wants(*part); ++part) column += network_[*part].shape.size();
    return network_[*part].shape.interleaving() == 1 ? std::pair(*part, column) : std::pair(id, 0);
  }

  enum class Conversion { scale, interleave, close_up };

  kernels::Device& device_;
  const Network& network_;
  LoweringOptions options_;
  std::vector<int> readers_;
  std::vector<bool> wants_grad_;
  std::vector<bool> has_grad_;  ///< Whether a later layer or the caller writes each value's grad.
  std::vector<Operand> values_;
  std::map<ValueId, OutputView> outputs_;
  std::map<std::pair<ValueId, Conversion>, kernels::Matrix> converted_;
  std::vector<Stage> stages_;
  std::vector<kernels::Buffer<std::byte>> memory_;
};

}  // namespace

Lowered lower(kernels::Device& device, const Network& network, const InputViews& inputs,
              std::span<const OutputView> outputs, const LoweringOptions& options) {
  return Lowering(device, network, options).run(inputs, outputs);
}

}  // namespace qflint
