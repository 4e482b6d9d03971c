#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// An LSTM or a GRU. Given a sequence, it starts from a zero hidden state and outputs h at each
/// token. Given a vector, it carries its hidden state from one step of an episode to the next.
struct Recurrent : Kind {
  static constexpr Traits traits = {.reads = Reads::steps, .has_tensors = true, .listed = true};

  kernels::RecurrentShape shape = {.inputs = 0, .units = 100};

  [[nodiscard]] const char* kind() const { return shape.is_gru() ? "gru" : "lstm"; }
  void declare(Settings& list) { list.add("units", shape.units, {1, 4096}, "Hidden size."); }

  ValueShape fit(Shapes inputs) {
    const ValueShape& x = inputs[0];
    require(!x.image, "it needs a vector: put it after a dense layer or a concat");
    shape.inputs = x.size() / words(x);
    require(1.0 * words(x) * (shape.joined() + shape.sums()) <= max_values,
            "it is too large: a layer holds at most {} values for each example", max_values);
    if (!x.is_sequence()) return {.width = shape.units};
    return {.width = x.width, .channels = shape.units, .text = x.text};
  }

  /// These four tensors are packed with no gaps, to form the one matrix of kernels/ops/recurrent.h.
  [[nodiscard]] std::vector<TensorSpec> tensors(Shapes /*inputs*/) const {
    constexpr auto uniform = TensorSpec::Start::uniform;
    std::vector<TensorSpec> all = {
        {"weight_ih_l0", {shape.gates(), shape.inputs}, uniform, shape.units, 1},
        {"weight_hh_l0", {shape.gates(), shape.units}, uniform, shape.units, 1, true},
        {"bias_ih_l0", {shape.gates()}, uniform, shape.units, 0, true},
        {"bias_hh_l0", {shape.gates()}, uniform, shape.units, 0, true}};
    if (shape.is_gru()) std::swap(all[1], all[2]);
    return all;
  }

  [[nodiscard]] std::size_t tape(Shapes inputs) const {
    return static_cast<std::size_t>(words(inputs[0])) *
           (shape.joined() + shape.sums() + shape.units);
  }

  [[nodiscard]] int state(Shapes inputs) const {
    return inputs[0].is_sequence() ? 0 : shape.state();
  }

  [[nodiscard]] double multiply_adds(Shapes inputs) const {
    return 1.0 * words(inputs[0]) * (shape.inputs + shape.units) * shape.gates();
  }

  void forward(const Call& call) const {
    call.run(kernels::RecurrentForward{sequences(call), arguments(call), call.input().floats(),
                                       call.output.floats(), call.has_backward,
                                       call.unrolling.memory});
  }

  void backward(const Call& call) const {
    call.run(kernels::RecurrentBackward{sequences(call), arguments(call), call.output.grad.data,
                                        call.input().grad.data, call.gradients[0],
                                        call.unrolling.memory});
  }

 private:
  static int words(const ValueShape& x) { return x.is_sequence() ? x.width : 1; }

  static kernels::Sentences sequences(const Call& call) {
    if (call.tokens != nullptr) return call.sentences();
    return {nullptr, call.rows / call.unrolling.steps, call.unrolling.steps};
  }

  [[nodiscard]] kernels::RecurrentLayer arguments(const Call& call) const {
    const std::ptrdiff_t slots = std::ptrdiff_t{call.capacity} * words(call.input().shape);
    float* previous = call.tape + slots * shape.sums();
    return {shape, call.tensors[0], {previous + slots * shape.units, call.tape, previous}};
  }
};

}  // namespace qflint::layers
