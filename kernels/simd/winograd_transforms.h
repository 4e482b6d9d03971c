// The small fixed matrices of Winograd's F(m x m, r x r), and their products with tiles.
#pragma once

#include <array>
#include <cstddef>

namespace qflint::kernels::simd {

/// m x m outputs of a kernel of r x r, from n x n inputs, where n = m + r - 1.
struct WinogradSize {
  int m, r;

  [[nodiscard]] constexpr int n() const { return m + r - 1; }
};

/// Larger ones would save more multiplications, and lose more digits than a float can spare.
inline constexpr std::array winograd_sizes = {WinogradSize{3, 2}, WinogradSize{4, 2},
                                              WinogradSize{4, 3}};

/// Tiles whose elements are runs of floats: element (i, j) of tile t starts at
/// data[t * next + i * down + j * across].
template <class Float>
struct Tiles {
  Float* data;
  std::ptrdiff_t down, across, next;
};

/// Some tiles x, each of which becomes T x T^T.
struct TileRow {
  Tiles<const float> from;
  Tiles<float> to;
  int count;
  int run;  ///< A multiple of 16.

  const float* bias = nullptr;  ///< [run]. This and `relu` are for the forward pass's output.
  bool relu = false;
};

using Transform = void (*)(TileRow row);

/// In the forward pass T is B^T, G and A^T. In the backward pass it is their transposes, and the
/// input's transform adds to its destination, since the input's tiles overlap.
struct Transforms {
  Transform input, weights, output;
};

/// Whether the instruction set in use has the transforms.
bool has_winograd();

/// `size` is an index into `winograd_sizes`.
Transforms forward_transforms(int size);
Transforms backward_transforms(int size);

}  // namespace qflint::kernels::simd
