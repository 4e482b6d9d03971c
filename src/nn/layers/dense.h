#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// y = x W + b. An image is flattened to one row.
struct Dense : Kind {
  static constexpr Traits traits = {.reads = Reads::rows,
                                    .has_tensors = true,
                                    .listed = true,
                                    .strided = true,
                                    .fuses = true,
                                    .fuses_input_grad = true,
                                    .int8 = true};

  int units = 0;

  [[nodiscard]] const char* kind() const { return "dense"; }

  /// The limit is doubled because a head may have more outputs than the largest action count.
  void declare(Settings& list) { list.add("units", units, {1, 2 * max_width}, "Output size."); }

  ValueShape fit(Shapes /*inputs*/) {
    require(units > 0, "it needs `units`");
    return {.width = units};
  }

  /// The rows of W are in the input's own order, so an image is never moved to flatten it.
  [[nodiscard]] std::vector<TensorSpec> tensors(Shapes inputs) const {
    const int size = inputs[0].size();
    return {{.name = "weight",
             .shape = {units, size},
             .fan_in = size,
             .depth = inputs[0].interleaving()},
            {.name = "bias", .shape = {units}, .fan_in = size}};
  }

  [[nodiscard]] double multiply_adds(Shapes inputs) const { return 1.0 * inputs[0].size() * units; }

  void forward(const Call& call) const {
    const Operand& x = call.input();
    if (call.int8 == nullptr) {
      return call.run(kernels::DenseForward{call.stack, x.matrix(), call.rows, call.only_column,
                                            call.has_backward});
    }
    for (int row = 0; row < call.rows; ++row) {
      kernels::simd::run(kernels::QuantisedDense{x.shape.size(), units, call.output.activation,
                                                 *call.int8, x.matrix().row(row),
                                                 call.output.matrix().row(row)});
    }
  }

  void backward(const Call& call) const {
    const Operand& x = call.input();
    call.run(kernels::DenseBackward{.layers = call.stack,
                                    .input = x.matrix(),
                                    .rows = call.rows,
                                    .only_column = call.only_column,
                                    .parameter_gradients = call.gradients[0] != nullptr,
                                    .input_grad = x.grad,
                                    .input_begin = x.grad_begin,
                                    .input_count = x.grad_count,
                                    .input_activation = x.activation});
  }
};

}  // namespace qflint::layers
