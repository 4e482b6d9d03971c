#include "kernels/simd/patches.h"

#include <algorithm>
#include <bit>

namespace qflint::kernels::simd {

std::size_t Patches::staged_floats(const ConvolutionShape& shape, int images) {
  return static_cast<std::size_t>(group_size(shape, images)) * shape.with_padding().input_size();
}

int Patches::group_size(const ConvolutionShape& shape, int images) {
  // A power of two, so that the usual batches split evenly among threads.
  const int most = std::min(448 / shape.output_pixels(), 65536 / shape.with_padding().input_size());
  return std::min<int>(images, static_cast<int>(std::bit_floor<unsigned>(std::clamp(most, 1, 8))));
}

std::size_t Patches::scratch_bytes(const ConvolutionShape& shape, int images) {
  const std::size_t offsets =
      static_cast<std::size_t>(group_size(shape, images)) * shape.output_pixels() + shape.taps();
  return method_bytes + staged_floats(shape, images) * sizeof(float) +
         offsets * sizeof(std::int32_t);
}

void Patches::multiply(const Matmul& whole, int first_row, int rows) const {
  simd::multiply(cores_, thread_, choose_method(cores_, whole),
                 part_of(whole, first_row, rows, 0, whole.columns), packed_);
}

Patches::Patches(const ConvolutionLayer& layer, int images, const Cores& cores, int thread)
    : cores_(cores),
      thread_(thread),
      layer_(layer),
      staging_{layer.shape, staged_shape(layer.shape, layer.input_type)},
      packed_(reinterpret_cast<float*>(cores.scratch(thread, scratch_bytes(layer.shape, images)))),
      staged_(packed_ + method_bytes / sizeof(float)),
      pixels_(reinterpret_cast<std::int32_t*>(staged_ + staged_floats(layer.shape, images))),
      taps_(pixels_) {
  const ConvolutionShape& shape = staging_.staged;
  for (int image = 0; image < group_size(layer.shape, images); ++image) {
    for (int y = 0; y < shape.output_height; ++y) {
      const int row =
          image * shape.input_size() + y * shape.stride_y * shape.width * shape.channels;
      for (int x = 0; x < shape.output_width; ++x)
        *taps_++ = row + x * shape.stride_x * shape.channels;
    }
  }
  std::int32_t* tap = taps_;
  for (int y = 0; y < shape.kernel_height; ++y) {
    for (int x = 0; x < shape.kernel_width; ++x) {
      for (int plane = 0; plane < shape.planes; ++plane) {
        const int start = ((plane * shape.height + y) * shape.width + x) * shape.channels;
        for (int channel = 0; channel < shape.channels; ++channel) *tap++ = start + channel;
      }
    }
  }
}

const float* Patches::stage(int first, int count) {
  return staging_.stage(layer_.input, layer_.input_type, first, count, staged_);
}

float* Patches::blank(int count) {
  staging_.blank(count, staged_);
  return staged_;
}

void Patches::unstage(int first, int count, Activation f, float* input_grad) const {
  const std::ptrdiff_t start = std::ptrdiff_t{first} * layer_.shape.input_size();
  staging_.unstage(staged_, count, f, static_cast<const float*>(layer_.input) + start,
                   input_grad + start);
}

}  // namespace qflint::kernels::simd
