#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/ops/convolution.h"
#include "kernels/simd/methods.h"
#include "kernels/simd/staging.h"

namespace qflint::kernels::simd {

/// A group of images seen as one im2col matrix of patches: tap k of output pixel i is at
/// images[pixels[i] + taps[k]]. Images that are bytes or need padding are first staged in the
/// thread's scratch, where they stay in cache. The rest are read in place.
class Patches {
 public:
  /// The number of images in a group: enough rows for whole tiles, and to repay packing the
  /// weights.
  static int group_size(const ConvolutionShape& shape, int images);
  /// The number of floats in a group, with its padding.
  static std::size_t staged_floats(const ConvolutionShape& shape, int images);
  static std::size_t scratch_bytes(const ConvolutionShape& shape, int images);

  /// Builds the offset tables `pixels` and `taps` in a thread's scratch.
  Patches(const ConvolutionLayer& layer, int images, const Cores& cores, int thread);

  /// Returns `count` images, starting at `first`, as padded floats.
  const float* stage(int first, int count);

  /// For the backward pass: returns zeroed, padded images in which to accumulate the input's grad.
  float* blank(int count);
  /// Copies those to `input_grad` without their padding, backpropagating through the activation f
  /// that produced the input.
  void unstage(int first, int count, Activation f, float* input_grad) const;

  [[nodiscard]] Axis pixels() const { return {0, pixels_}; }
  [[nodiscard]] Axis taps() const { return {0, taps_}; }

  /// Computes some or all of a matmul's rows, with this thread's scratch.
  void multiply(const Matmul& whole, int first_row, int rows) const;
  void multiply(const Matmul& whole) const { multiply(whole, 0, whole.rows); }

 private:
  const Cores& cores_;
  int thread_;
  const ConvolutionLayer& layer_;
  Staging staging_;
  float* packed_;
  float* staged_;
  std::int32_t* pixels_;
  std::int32_t* taps_;
};

}  // namespace qflint::kernels::simd
