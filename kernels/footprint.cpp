#include "kernels/footprint.h"

#include <algorithm>

namespace qflint::kernels {

struct Footprint::Visitor {
  Footprint& footprint;

  /// A null pointer is an optional array that is not used.
  template <class T>
  void use(const T* data, std::size_t rows, std::size_t columns, std::size_t stride, bool writes) {
    if (data == nullptr) return;
    footprint.uses_.push_back({reinterpret_cast<std::uintptr_t>(data), stride * sizeof(T), rows,
                               columns * sizeof(T), writes});
  }
  template <class T>
  void reads(const T* data, std::size_t rows, std::size_t columns) {
    use(data, rows, columns, columns, false);
  }
  template <class T>
  void writes(const T* data, std::size_t rows, std::size_t columns) {
    use(data, rows, columns, columns, true);
  }
  void reads(Matrix m, int rows, int columns) { use(m.data, rows, columns, m.stride, false); }
  void writes(Matrix m, int rows, int columns) { use(m.data, rows, columns, m.stride, true); }

  template <class Op>
  void operator()(const Op& /*op*/) {
    footprint.everything_ = true;
  }

  void operator()(const DenseForward& op) {
    reads(op.input, op.rows, op.layers.front().inputs);
    for (const DenseLayer& layer : op.layers) writes(layer.output, op.rows, layer.outputs);
  }
  void operator()(const DenseBackward& op) {
    reads(op.input, op.rows, op.layers.front().inputs);
    reads(op.layers.back().grad, op.rows, op.layers.back().outputs);
    writes(op.input_grad, op.rows, op.input_count);
    for (const DenseLayer& layer : op.layers.first(op.layers.size() - 1)) {
      reads(layer.output, op.rows, layer.outputs);
      writes(layer.grad, op.rows, layer.outputs);
    }
    if (!op.parameter_gradients) return;
    for (const DenseLayer& layer : op.layers) {
      writes(layer.weight_gradient, layer.inputs, layer.outputs);
      writes(layer.bias_gradient, 1, layer.outputs);
    }
  }

  void reads_input(const ConvolutionLayer& layer, int images) {
    const std::size_t element = layer.input_type == ElementType::float32 ? sizeof(float) : 1;
    reads(static_cast<const std::byte*>(layer.input), images, element * layer.shape.input_size());
  }
  static std::size_t output_size(const ConvolutionShape& shape) {
    return static_cast<std::size_t>(shape.output_pixels()) * shape.filters;
  }
  void operator()(const ConvolutionForward& op) {
    reads_input(op.layer, op.images);
    writes(op.layer.output, op.images, output_size(op.layer.shape));
  }
  void operator()(const ConvolutionBackward& op) {
    const ConvolutionShape& shape = op.layer.shape;
    reads_input(op.layer, op.images);
    reads(op.layer.grad, op.images, output_size(shape));
    writes(op.input_grad, op.images, shape.input_size());
    writes(op.layer.weight_gradient, shape.taps(), shape.filters);
    writes(op.layer.bias_gradient, 1, shape.filters);
  }
  void operator()(const MaxPoolForward& op) {
    reads(op.input, op.images, op.shape.input_size());
    writes(op.output, op.images, output_size(op.shape));
    writes(op.choices, op.images, output_size(op.shape));
  }
  void operator()(const MaxPoolBackward& op) {
    reads(op.choices, op.images, output_size(op.shape));
    reads(op.output_grad, op.images, output_size(op.shape));
    writes(op.input_grad, op.images, op.shape.input_size());
  }

  void operator()(const LayerNormForward& op) {
    reads(op.input, op.rows, op.width);
    writes(op.output, op.rows, op.width);
    writes(op.moments, op.rows, 1);
  }
  void operator()(const LayerNormBackward& op) {
    reads(op.input, op.rows, op.width);
    reads(op.moments, op.rows, 1);
    reads(op.grad, op.rows, op.width);
    writes(op.input_grad, op.rows, op.width);
    writes(op.weight_gradient, 1, op.width);
    writes(op.bias_gradient, 1, op.width);
  }
  void operator()(const ActivationForward& op) {
    reads(op.input, op.rows, op.columns);
    writes(op.output, op.rows, op.columns);
  }
  void operator()(const ActivationBackward& op) {
    reads(op.saved, op.rows, op.columns);
    reads(op.output_grad, op.rows, op.columns);
    writes(op.input_grad, op.rows, op.columns);
  }
  void operator()(const RescaleForward& op) {
    reads(op.input, op.rows, op.width);
    writes(op.output, op.rows, op.width);
  }
  void operator()(const Add& op) {
    reads(op.a, op.rows, op.columns);
    reads(op.b, op.rows, op.columns);
    writes(op.output, op.rows, op.columns);
  }
  void operator()(const Rearrange& op) {
    reads(op.input, op.rows, op.columns());
    writes(op.output, op.rows, op.columns());
  }
  void operator()(const ScaleBytes& op) {
    reads(op.input, 1, op.size);
    writes(op.output, 1, op.size);
  }

  void operator()(const DuelingForward& op) {
    reads(op.streams, op.rows, std::size_t{1} * (1 + op.actions) * op.atoms);
    writes(op.q, op.rows, std::size_t{1} * op.actions * op.atoms);
  }
  void operator()(const FactoredForward& op) {
    reads(op.heads, op.rows, std::size_t{1} * op.factors.inputs() * op.atoms);
    writes(op.q, op.rows, std::size_t{1} * op.factors.outputs() * op.atoms);
  }
  void operator()(const ExpectedValues& op) {
    reads(op.distributions, op.rows, op.atoms.count);
    writes(op.q, op.rows, 1);
  }

  void operator()(const EmbeddingForward& op) {
    writes(op.output, op.sentences.positions(), op.width);
  }
  void operator()(const RecurrentForward& op) {
    const RecurrentShape shape = op.layer.shape;
    const std::size_t slots = op.sentences.positions();
    reads(op.input, slots, shape.inputs);
    writes(op.hidden, slots, shape.units);
    writes(op.layer.tape.joined, slots, shape.joined());
    writes(op.layer.tape.gates, slots, shape.sums());
    writes(op.layer.tape.previous, slots, shape.units);
    reads(op.memory.first, op.sentences.rows, shape.state());
    writes(op.memory.after, static_cast<int>(slots), shape.state());
  }
  void operator()(const MeanPoolForward& op) {
    reads(op.input, op.sentences.positions(), op.width);
    writes(op.output, op.sentences.rows, op.width);
  }
};

Footprint::Footprint(std::span<const Operation> operations) {
  for (const Operation& operation : operations) std::visit(Visitor{*this}, operation);
}

bool Footprint::collides(const Footprint& other) const {
  return everything_ || other.everything_ ||
         std::ranges::find_first_of(uses_, other.uses_, collide) != uses_.end();
}

bool Footprint::collide(const Use& a, const Use& b) {
  if (!a.writes && !b.writes) return false;
  if (b.start < a.start) return collide(b, a);
  if (a.start + (a.rows - 1) * a.stride + a.width <= b.start) return false;
  if (a.stride != b.stride || a.stride == 0) return true;
  const std::size_t shift = (b.start - a.start) % a.stride;
  return shift < a.width || shift + b.width > a.stride;
}

}  // namespace qflint::kernels
