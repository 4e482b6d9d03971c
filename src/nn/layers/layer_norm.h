#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// Normalises a vector, or the channels of each pixel of an image.
struct LayerNorm : Kind {
  static constexpr Traits traits = {.has_tensors = true, .listed = true, .fuses = true};

  int width = 0;
  int groups = 0;  ///< Groups of `width` values per example: an image's pixels, or 1.

  [[nodiscard]] const char* kind() const { return "layer_norm"; }

  ValueShape fit(Shapes inputs) {
    width = inputs[0].features();
    groups = inputs[0].size() / width;
    require(width > 1, "to normalise a single value would erase it");
    return inputs[0];
  }

  [[nodiscard]] std::vector<TensorSpec> tensors(Shapes /*inputs*/) const {
    return {{"weight", {width}, TensorSpec::Start::ones},
            {"bias", {width}, TensorSpec::Start::zeros}};
  }

  [[nodiscard]] std::size_t tape(Shapes /*inputs*/) const {
    return groups * sizeof(kernels::RowMoments) / sizeof(float);
  }

  void forward(const Call& call) const {
    call.run(kernels::LayerNormForward{call.output.activation, std::ptrdiff_t{call.rows} * groups,
                                       width, call.input().floats(), call.tensors[0],
                                       call.tensors[1], call.output.floats(),
                                       reinterpret_cast<kernels::RowMoments*>(call.tape)});
  }

  void backward(const Call& call) const {
    call.run(kernels::LayerNormBackward{
        std::ptrdiff_t{call.rows} * groups, width, call.input().floats(), call.tensors[0],
        reinterpret_cast<kernels::RowMoments*>(call.tape), call.output.grad.data,
        call.input().grad.data, call.gradients[0], call.gradients[1]});
  }
};

}  // namespace qflint::layers
