#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/ops/convolution.h"
#include "kernels/simd/product.h"

namespace qflint::kernels::simd {

/// A group of pictures seen as one matrix of patches: tap k of output pixel i is at
/// pictures[pixels[i] + taps[k]]. Pictures that are bytes or need padding are first staged in the
/// thread's scratch, where they stay in cache. The rest are read in place.
class Patches {
 public:
  /// Pictures in a group: enough rows for whole tiles, and to repay packing the weights.
  static int group_size(const ConvolutionShape& shape, int images);
  static std::size_t scratch_bytes(const ConvolutionShape& shape, int images);

  /// Lays the tables out in a thread's scratch.
  Patches(const ConvolutionLayer& layer, int images, std::byte* scratch);

  /// Makes `count` pictures from `first` on readable, and says where.
  const float* stage(int first, int count);

  /// For a gradient going the other way: zeroed pictures to add into...
  float* blank(int count);
  /// ...and their insides, taken back through the activation that made the input.
  void unstage(int first, int count, Activation f, float* input_delta) const;

  [[nodiscard]] Axis pixels() const { return {0, pixels_}; }
  [[nodiscard]] Axis taps() const { return {0, taps_}; }
  [[nodiscard]] float* packed() const { return packed_; }

 private:
  const ConvolutionLayer& layer_;
  ConvolutionShape padded_;  ///< The same convolution, on an input with its padding made real.
  float* packed_;
  float* staged_;
  std::int32_t* pixels_;
  std::int32_t* taps_;
};

}  // namespace qflint::kernels::simd
