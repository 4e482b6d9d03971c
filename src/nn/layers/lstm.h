#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// Reads a sequence from a state of zeros, and gives h at each of its words.
struct Lstm : Kind {
  static constexpr Traits traits = {.reads = Reads::sequences, .has_tensors = true};

  kernels::LstmShape shape = {.inputs = 0, .units = 100};

  [[nodiscard]] const char* kind() const { return "lstm"; }
  void declare(Settings& list) { list.add("units", shape.units, {1, 4096}, "Values in h."); }

  ValueShape fit(Shapes inputs) {
    shape.inputs = inputs[0].channels;
    require(1.0 * inputs[0].width * (shape.joined() + shape.gates()) <= max_values,
            "it is too large: a layer holds at most {} values for each example", max_values);
    return {.width = inputs[0].width, .channels = shape.units, .text = inputs[0].text};
  }

  /// Packed, these four are the one matrix of kernels/ops/lstm.h.
  [[nodiscard]] std::vector<TensorSpec> tensors(Shapes /*inputs*/) const {
    constexpr auto uniform = TensorSpec::Start::uniform;
    return {{"weight_ih_l0", {shape.gates(), shape.inputs}, uniform, shape.units, 1},
            {"weight_hh_l0", {shape.gates(), shape.units}, uniform, shape.units, 1, true},
            {"bias_ih_l0", {shape.gates()}, uniform, shape.units, 0, true},
            {"bias_hh_l0", {shape.gates()}, uniform, shape.units, 0, true}};
  }

  [[nodiscard]] std::size_t tape(Shapes inputs) const {
    return static_cast<std::size_t>(inputs[0].width) *
           (shape.joined() + shape.gates() + shape.units);
  }

  [[nodiscard]] double multiply_adds(Shapes inputs) const {
    return 1.0 * inputs[0].width * (shape.inputs + shape.units) * shape.gates();
  }

  [[nodiscard]] kernels::LstmLayer arguments(const Call& call) const {
    const std::ptrdiff_t slots = std::ptrdiff_t{call.capacity} * call.input().shape.width;
    float* cells = call.tape + slots * shape.gates();
    return {shape, call.tensors[0], {cells + slots * shape.units, call.tape, cells}};
  }

  void forward(const Call& call) const {
    call.run(kernels::LstmForward{call.sentences(), arguments(call), call.input().floats(),
                                  call.output.floats(), call.has_backward});
  }

  void backward(const Call& call) const {
    call.run(kernels::LstmBackward{call.sentences(), arguments(call), call.output.grad.data,
                                   call.input().grad.data, call.gradients[0]});
  }
};

}  // namespace qflint::layers
