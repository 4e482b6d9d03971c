#include "kernels/simd/patches.h"

#include <algorithm>
#include <bit>

#include "kernels/math/activation.h"
#include "kernels/simd/sparse.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/patches.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// Calls visit(offset in the input, offset in the padded input) for each row of `count` pictures.
template <class Visit>
HWY_INLINE void for_each_row(const ConvolutionShape& shape, const ConvolutionShape& padded,
                             int count, Visit visit) {
  const std::ptrdiff_t channels = shape.channels;
  for (std::ptrdiff_t plane = 0; plane < std::ptrdiff_t{count} * shape.planes; ++plane) {
    for (int y = 0; y < shape.height; ++y) {
      visit(
          (plane * shape.height + y) * shape.width * channels,
          ((plane * padded.height + y + shape.pad_top) * padded.width + shape.pad_left) * channels);
    }
  }
}

HWY_INLINE void scale_row(const std::uint8_t* bytes, int size, float* row) {
  const hn::Rebind<std::uint8_t, Floats> narrow;
  const hn::RebindToSigned<Floats> wide;
  for (int i = 0; size < lanes && i < size; ++i) row[i] = static_cast<float>(bytes[i]) * byte_scale;
  for (std::ptrdiff_t i = 0; size >= lanes && i < size; i += lanes) {
    const std::ptrdiff_t at =
        std::min(i, size - lanes);  // The last vector overlaps the one before.
    store(hn::ConvertTo(floats, hn::PromoteTo(wide, hn::LoadU(narrow, bytes + at))) *
              broadcast(byte_scale),
          row + at);
  }
}

void stage_pictures(const ConvolutionLayer& layer, const ConvolutionShape& padded, int first,
                    int count, float* staged) {
  const std::ptrdiff_t start = std::ptrdiff_t{first} * layer.shape.input_size();
  const int size = layer.shape.width * layer.shape.channels;
  for_each_row(layer.shape, padded, count, [&](std::ptrdiff_t from, std::ptrdiff_t to) HWY_ATTR {
    if (layer.input_type == ElementType::uint8) {
      scale_row(static_cast<const std::uint8_t*>(layer.input) + start + from, size, staged + to);
    } else {
      std::copy_n(static_cast<const float*>(layer.input) + start + from, size, staged + to);
    }
  });
}

void unstage_pictures(const ConvolutionShape& shape, const ConvolutionShape& padded, int count,
                      const float* staged, Activation f, const float* input, float* input_grad) {
  const int size = shape.width * shape.channels;
  for_each_row(shape, padded, count, [&](std::ptrdiff_t to, std::ptrdiff_t from) HWY_ATTR {
    for (int i = 0; i < size; i += lanes) {
      const Vector grad = back_through(f, load_first(input + to + i, size - i),
                                       load_first(staged + from + i, size - i));
      store_first(grad, input_grad + to + i, size - i);
    }
  });
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {
namespace {

HWY_EXPORT(stage_pictures);
HWY_EXPORT(unstage_pictures);

}  // namespace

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
  return packed_bytes + staged_floats(shape, images) * sizeof(float) +
         offsets * sizeof(std::int32_t);
}

void Patches::multiply(const Product& product) const {
  if (cores_.multiplier == nullptr && is_sparse(product)) return multiply_sparse(product, packed_);
  simd::multiply(cores_, thread_, product, packed_);
}

Patches::Patches(const ConvolutionLayer& layer, int images, const Cores& cores, int thread)
    : cores_(cores),
      thread_(thread),
      layer_(layer),
      padded_(layer.shape.with_padding()),
      packed_(reinterpret_cast<float*>(cores.scratch(thread, scratch_bytes(layer.shape, images)))),
      staged_(packed_ + packed_bytes / sizeof(float)),
      pixels_(reinterpret_cast<std::int32_t*>(staged_ + staged_floats(layer.shape, images))),
      taps_(pixels_) {
  const ConvolutionShape& shape = padded_;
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
  const bool has_padding = padded_.input_size() != layer_.shape.input_size();
  if (!has_padding && layer_.input_type == ElementType::float32) {
    return static_cast<const float*>(layer_.input) + std::ptrdiff_t{first} * padded_.input_size();
  }
  if (has_padding) blank(count);
  HWY_DYNAMIC_DISPATCH(stage_pictures)(layer_, padded_, first, count, staged_);
  return staged_;
}

float* Patches::blank(int count) {
  std::fill_n(staged_, std::ptrdiff_t{count} * padded_.input_size(), 0.0F);
  return staged_;
}

void Patches::unstage(int first, int count, Activation f, float* input_grad) const {
  const std::ptrdiff_t start = std::ptrdiff_t{first} * layer_.shape.input_size();
  const float* input = static_cast<const float*>(layer_.input) + start;
  HWY_DYNAMIC_DISPATCH(unstage_pictures)
  (layer_.shape, padded_, count, staged_, f, input, input_grad + start);
}

}  // namespace qflint::kernels::simd
#endif
