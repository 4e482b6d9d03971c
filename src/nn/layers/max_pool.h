#pragma once

#include "nn/layers/window.h"

namespace qflint::layers {

/// The largest value of each channel under a window. By default the windows do not overlap.
struct MaxPool : Kind {
  static constexpr Traits traits = {.listed = true, .needs_image = true};

  Convolution settings = {.kernel = {2}, .stride = {}};
  kernels::ConvolutionShape shape = {};

  [[nodiscard]] const char* kind() const { return "max_pool"; }
  void declare(Settings& list) { declare_window(list, settings); }

  ValueShape fit(Shapes inputs) {
    if (settings.stride.empty()) settings.stride = settings.kernel;
    settings.filters = inputs[0].channels;
    shape = fit_window(settings, inputs[0]);
    for (std::size_t side = 0; side < settings.pad.size(); ++side) {
      require(settings.pad[side] < settings.kernel[side / 2], "a window would be all padding");
    }
    return output_of(shape);
  }

  /// The tape holds each output's argmax within its window.
  [[nodiscard]] std::size_t tape(Shapes /*inputs*/) const { return output_of(shape).size(); }

  /// A comparison counts as one multiply-add.
  [[nodiscard]] double multiply_adds(Shapes /*inputs*/) const {
    return 1.0 * shape.output_pixels() * shape.taps();
  }

  void forward(const Call& call) const {
    call.run(kernels::MaxPoolForward{shape, call.rows, call.input().floats(), call.output.floats(),
                                     call.has_backward ? call.tape : nullptr});
  }

  void backward(const Call& call) const {
    call.run(kernels::MaxPoolBackward{shape, call.rows, call.tape, call.output.grad.data,
                                      call.input().grad.data});
  }
};

}  // namespace qflint::layers
