#pragma once

#include "nn/layers/kind.h"

namespace qflint::layers {

/// y = clamp((x - mean) * scale, low, high), for each value of a vector or channel of an image.
/// Its tensors come from an imported policy and are never learnt. By default it is the identity.
struct Rescale : Kind {
  static constexpr Traits traits = {.has_tensors = true, .listed = true};

  int width = 0;
  int groups = 0;  ///< Groups of `width` values per example: an image's pixels, or 1.

  [[nodiscard]] const char* kind() const { return "rescale"; }

  ValueShape fit(Shapes inputs) {
    width = inputs[0].features();
    groups = inputs[0].size() / width;
    return inputs[0];
  }

  [[nodiscard]] std::vector<TensorSpec> tensors(Shapes /*inputs*/) const {
    using enum TensorSpec::Start;
    return {{"mean", {width}, zeros},
            {"scale", {width}, ones},
            {"low", {width}, lowest},
            {"high", {width}, highest}};
  }

  static kernels::Rescaling rescaling(const Call& call) {
    return {call.tensors[0], call.tensors[1], call.tensors[2], call.tensors[3]};
  }

  void forward(const Call& call) const {
    call.run(kernels::RescaleForward{std::ptrdiff_t{call.rows} * groups, width, rescaling(call),
                                     call.input().floats(), call.output.floats()});
  }

  void backward(const Call& call) const {
    if (call.input().grad.data == nullptr) return;
    call.run(kernels::RescaleBackward{std::ptrdiff_t{call.rows} * groups, width, rescaling(call),
                                      call.output.floats(), call.output.grad.data,
                                      call.input().grad.data});
  }
};

}  // namespace qflint::layers
