// The im2col matrix of kernels/eigen/convolution.cpp, as an operand. It has a row per output pixel
// and a column per tap (an input under the filter). It is never stored: an element's address is a
// pixel's offset plus a tap's.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/cuda/divisor.h"
#include "kernels/cuda/operands.h"
#include "kernels/ops/convolution.h"

namespace qflint::kernels::cuda {

/// The epilogue for a convolution's `input_grad`, in which a row is an image.
inline StoreGrad store_input_grad(const ConvolutionBackward& op) {
  const int size = op.layer.shape.input_size();
  auto* input = static_cast<float*>(const_cast<void*>(op.layer.input));
  return {{op.input_grad, size}, {input, size}, op.input_activation};
}

/// Maps an index to an output pixel (image, y, x), with x fastest.
class PixelOrder {
 public:
  struct Position {
    int image, y, x;
  };

  explicit PixelOrder(const ConvolutionShape& shape)
      : pixels_(shape.output_pixels()), width_(shape.output_width) {}

  __device__ Position operator[](int index) const {
    const auto [image, pixel] = pixels_.divide(index);
    const auto [y, x] = width_.divide(pixel);
    return {image, y, x};
  }

 private:
  Divisor pixels_;
  Divisor width_;
};

/// Maps an index to a position (y, x, d) in a box, with d fastest.
class BoxOrder {
 public:
  struct Position {
    int y, x, d;
  };

  BoxOrder(int width, int depth) : width_(width), depth_(depth) {}

  __device__ Position operator[](int index) const {
    const auto [cell, d] = depth_.divide(index);
    const auto [y, x] = width_.divide(cell);
    return {y, x, d};
  }

 private:
  Divisor width_;
  Divisor depth_;
};

template <class Input>
class Patches {
 public:
  /// Where a patch's top left corner would be with no padding.
  struct Corner {
    const Input* address;
    int y, x;
  };
  /// A tap's position relative to a patch's corner.
  struct Tap {
    std::ptrdiff_t offset;
    int y, x;
  };

  static constexpr Walk walk = Walk::steps;
  using Element = Input;
  using Line = Corner;

  Patches(const void* input, const ConvolutionShape& shape)
      : input_(static_cast<const Element*>(input)),
        shape_(shape),
        input_size_(shape.input_size()),
        down_(static_cast<unsigned>(shape.stride_y) * shape.width * shape.channels),
        across_(static_cast<unsigned>(shape.stride_x) * shape.channels),
        gap_(shape.channels == 1 ? shape.height * shape.width : 1),
        pixels_(shape),
        taps_(shape.kernel_width, shape.depth()),
        channels_(shape.channels) {}

  [[nodiscard]] __device__ Corner line(int pixel) const {
    const auto [image, output_y, output_x] = pixels_[pixel];
    // Each of these unsigned terms is one instruction.
    const auto times = [](unsigned count, unsigned size) { return std::size_t{count} * size; };
    return {input_ + times(image, input_size_) + times(output_y, down_) + times(output_x, across_),
            output_y * shape_.stride_y, output_x * shape_.stride_x};
  }

  [[nodiscard]] __device__ Tap step(int tap) const {
    const auto [kernel_y, kernel_x, d] = taps_[tap];
    const auto [plane, channel] = channels_.divide(d);
    const int y = kernel_y - shape_.pad_top;
    const int x = kernel_x - shape_.pad_left;
    return {((plane * shape_.height + y) * shape_.width + x) * shape_.channels + channel, y, x};
  }

  [[nodiscard]] __device__ Source<Element> at(const Corner& corner, const Tap& tap) const {
    return {corner.address + tap.offset, inside(corner, tap), gap_};
  }

  /// A quad is four channels of one pixel. For bytes, it may also be one pixel of four grey frames.
  [[nodiscard]] __device__ bool has_quads(int /*pixels*/, int /*taps*/) const {
    if (std::is_same_v<Element, float>) return aligned_for_quads(input_, shape_.channels);
    return (shape_.channels == 1 ? shape_.planes : shape_.channels) % 4 == 0;
  }

 private:
  /// As unsigned, a negative coordinate is too large, so one comparison tests both edges.
  [[nodiscard]] __device__ bool inside(const Corner& corner, const Tap& tap) const {
    return static_cast<unsigned>(corner.y + tap.y) < static_cast<unsigned>(shape_.height) &&
           static_cast<unsigned>(corner.x + tap.x) < static_cast<unsigned>(shape_.width);
  }

  const Element* input_;
  ConvolutionShape shape_;
  unsigned input_size_;
  unsigned down_;  ///< From one patch to the next, in elements.
  unsigned across_;
  unsigned gap_;
  PixelOrder pixels_;
  BoxOrder taps_;
  Divisor channels_;
};

/// The transpose: a line is a tap, and the sum runs over pixels.
template <class Input>
struct PatchColumns {
  using Element = Input;
  using Line = typename Patches<Element>::Tap;
  using Step = typename Patches<Element>::Corner;
  static constexpr Walk walk = Walk::lines;

  Patches<Element> patches;

  [[nodiscard]] __device__ Line line(int tap) const { return patches.step(tap); }
  [[nodiscard]] __device__ Step step(int pixel) const { return patches.line(pixel); }
  [[nodiscard]] __device__ Source<Element> at(const Line& tap, const Step& corner) const {
    return patches.at(corner, tap);
  }
  [[nodiscard]] __device__ bool has_quads(int taps, int pixels) const {
    return patches.has_quads(pixels, taps);
  }
};

/// The filters of the convolution from `grad` to the input's cells, which convolution.cu explains.
/// They are read in place from the layer's weights.
struct CellFilters {
  /// Part of an offset in the weights. A kernel that is not a whole number of strides ends within
  /// the furthest cell that it reaches, so a line and a step that share an edge are outside it.
  struct Line {
    int offset;
    int edges;  ///< 1 is the bottom, and 2 the right.
  };
  static constexpr Walk walk = Walk::steps;
  using Element = float;

  const float* weights;
  ConvolutionShape shape;
  int last_y, last_x;  ///< The last row and column of the taps.
  BoxOrder within_cell;
  BoxOrder taps;

  [[nodiscard]] __device__ int offset(int y, int x, int d) const {
    return ((y * shape.kernel_width + x) * shape.depth() + d) * shape.filters;
  }
  [[nodiscard]] __device__ Line line(int filter) const {
    const auto [y, x, d] = within_cell[filter];
    const bool bottom = last_y * shape.stride_y + y >= shape.kernel_height;
    const bool right = last_x * shape.stride_x + x >= shape.kernel_width;
    return {offset(y, x, d), (bottom ? 1 : 0) | (right ? 2 : 0)};
  }
  /// The earlier an output pixel, the further into its kernel the cell lies.
  [[nodiscard]] __device__ Line step(int tap) const {
    const auto [tap_y, tap_x, filter] = taps[tap];
    const int y = (last_y - tap_y) * shape.stride_y;
    const int x = (last_x - tap_x) * shape.stride_x;
    return {offset(y, x, 0) + filter, (tap_y == 0 ? 1 : 0) | (tap_x == 0 ? 2 : 0)};
  }
  [[nodiscard]] __device__ Source<float> at(const Line& a, const Line& b) const {
    return {weights + (a.offset + b.offset), (a.edges & b.edges) == 0};
  }
  [[nodiscard]] __device__ bool has_quads(int /*filters*/, int /*taps*/) const {
    return aligned_for_quads(weights, shape.filters);
  }
};

}  // namespace qflint::kernels::cuda
