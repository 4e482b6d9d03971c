#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/ops/convolution.h"
#include "kernels/simd/methods.h"
#include "kernels/simd/staging.h"

namespace qflint::kernels::simd {

/// A group of images seen as one matrix of patches: tap k of output pixel i is at
/// images[pixels[i] + taps[k]]. Images that are bytes or need padding are first staged in the
/// thread's scratch, where they stay in cache. The rest are read in place.
class Patches {
 public:
  /// Images in a group: enough rows for whole tiles, and to repay packing the weights.
  static int group_size(const ConvolutionShape& shape, int images);
  /// Floats in a group, with its padding.
  static std::size_t staged_floats(const ConvolutionShape& shape, int images);
  static std::size_t scratch_bytes(const ConvolutionShape& shape, int images);

  /// Lays the tables out in a thread's scratch.
  Patches(const ConvolutionLayer& layer, int images, const Cores& cores, int thread);

  /// Makes `count` images from `first` on readable, and says where.
  const float* stage(int first, int count);

  /// For a gradient going the other way: zeroed images to add into...
  float* blank(int count);
  /// ...and their insides, taken back through the activation that made the input.
  void unstage(int first, int count, Activation f, float* input_grad) const;

  [[nodiscard]] Axis pixels() const { return {0, pixels_}; }
  [[nodiscard]] Axis taps() const { return {0, taps_}; }

  /// Some or all of a matmul's rows, with this thread's scratch.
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
