#pragma once

#include "nn/layers/window.h"

namespace qflint::layers {

struct Conv2d : Kind {
  static constexpr Traits traits = {.reads = Reads::images,
                                    .has_tensors = true,
                                    .listed = true,
                                    .needs_image = true,
                                    .fuses = true,
                                    .fuses_input_grad = true,
                                    .int8 = true};

  Convolution settings = {};
  kernels::ConvolutionShape shape = {};

  [[nodiscard]] const char* kind() const { return "conv"; }

  void declare(Settings& list) {
    list.add("filters", settings.filters, {1, 4096}, "Output channels.");
    declare_window(list, settings);
  }

  ValueShape fit(Shapes inputs) { return output_of(shape = fit_window(settings, inputs[0])); }

  [[nodiscard]] std::vector<TensorSpec> tensors(Shapes /*inputs*/) const {
    return {{.name = "weight",
             .shape = {shape.filters, shape.depth(), shape.kernel_height, shape.kernel_width},
             .fan_in = shape.taps(),
             .depth = shape.depth()},
            {.name = "bias", .shape = {shape.filters}, .fan_in = shape.taps()}};
  }

  [[nodiscard]] double multiply_adds(Shapes /*inputs*/) const {
    return 1.0 * shape.output_pixels() * shape.filters * shape.taps();
  }

  [[nodiscard]] kernels::ConvolutionLayer arguments(const Call& call) const {
    return {.shape = shape,
            .activation = call.output.activation,
            .input = call.input().data,
            .input_type = call.input().shape.type,
            .weights = call.tensors[0],
            .bias = call.tensors[1],
            .output = call.output.floats(),
            .grad = call.output.grad.data,
            .weight_gradient = call.gradients[0],
            .bias_gradient = call.gradients[1]};
  }

  void forward(const Call& call) const {
    if (call.int8 == nullptr)
      return call.run(kernels::ConvolutionForward{arguments(call), call.rows});
    const Operand& x = call.input();
    for (int row = 0; row < call.rows; ++row) {  // Each image is quantised with its own range.
      const std::byte* image = static_cast<std::byte*>(x.data) + row * x.shape.bytes();
      kernels::simd::run(
          kernels::QuantisedConvolution{shape, call.output.activation, *call.int8, image,
                                        x.shape.type, call.output.matrix().row(row)},
          call.int8_scratch);
    }
  }

  void backward(const Call& call) const {
    call.run(kernels::ConvolutionBackward{arguments(call), call.rows, call.input().grad.data,
                                          call.input().activation});
  }
};

}  // namespace qflint::layers
