#include "kernels/simd/staging.h"

#include <algorithm>

#include "kernels/math/activation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/staging.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// Calls visit(offset in the images, offset in the copy) for each row, leaving out padding.
template <class Visit>
HWY_INLINE void for_each_row(const Staging& staging, int count, Visit visit) {
  const auto [shape, staged] = staging;
  const std::ptrdiff_t pitch = std::ptrdiff_t{shape.width} * shape.channels;
  const std::ptrdiff_t staged_pitch = std::ptrdiff_t{staged.width} * staged.channels;
  const std::ptrdiff_t planes_each = shape.planes / staged.planes;
  for (std::ptrdiff_t plane = 0; plane < std::ptrdiff_t{count} * staged.planes; ++plane) {
    std::ptrdiff_t at = plane * planes_each * shape.height * pitch;
    std::ptrdiff_t staged_at = (plane * staged.height + shape.pad_top) * staged_pitch +
                               std::ptrdiff_t{shape.pad_left} * staged.channels;
    for (int y = 0; y < shape.height; ++y, at += pitch, staged_at += staged_pitch)
      visit(at, staged_at);
  }
}

HWY_INLINE void scale_vector(const std::uint8_t* bytes, float* values) {
  const hn::Rebind<std::uint8_t, Floats> narrow;
  const hn::RebindToSigned<Floats> wide;
  store(
      hn::ConvertTo(floats, hn::PromoteTo(wide, hn::LoadU(narrow, bytes))) * broadcast(byte_scale),
      values);
}

/// In `scale_row` and `interleave_rows`, the last vector overlaps the one before.
HWY_INLINE void scale_row(const std::uint8_t* bytes, std::ptrdiff_t size, float* row) {
  for (int i = 0; size < lanes && i < size; ++i) row[i] = static_cast<float>(bytes[i]) * byte_scale;
  for (std::ptrdiff_t i = 0; size >= lanes && i < size; i += lanes) {
    const std::ptrdiff_t at = std::min(i, size - lanes);
    scale_vector(bytes + at, row + at);
  }
}

HWY_INLINE void interleave_rows(const std::uint8_t* bytes, std::ptrdiff_t plane,
                                std::ptrdiff_t width, float* row) {
  const hn::CappedTag<std::uint8_t, 16> tag;
  constexpr std::ptrdiff_t count = hn::MaxLanes(tag);
  for (std::ptrdiff_t x = 0; x < width; x += count) {
    const std::ptrdiff_t at = std::min(x, width - count);
    const auto read = [&](int p) HWY_ATTR { return hn::LoadU(tag, bytes + p * plane + at); };
    std::uint8_t mixed[4 * count];
    hn::StoreInterleaved4(read(0), read(1), read(2), read(3), tag, mixed);
    for (int i = 0; i < 4 * count; i += lanes) scale_vector(mixed + i, row + 4 * at + i);
  }
}

void stage_bytes(const Staging& staging, const std::uint8_t* bytes, int count, float* copy) {
  const ConvolutionShape shape = staging.shape;
  const std::ptrdiff_t size = std::ptrdiff_t{shape.width} * shape.channels;
  const bool interleaves = staging.staged.planes != shape.planes;
  for_each_row(staging, count, [=](std::ptrdiff_t from, std::ptrdiff_t to) HWY_ATTR {
    if (interleaves) return interleave_rows(bytes + from, size * shape.height, size, copy + to);
    scale_row(bytes + from, size, copy + to);
  });
}

void stage_floats(const Staging& staging, const float* values, int count, float* copy) {
  const int size = staging.shape.width * staging.shape.channels;
  for_each_row(staging, count, [=](std::ptrdiff_t from, std::ptrdiff_t to) {
    std::copy_n(values + from, size, copy + to);
  });
}

void unstage_floats(const Staging& staging, const float* copy, int count, Activation f,
                    const float* y, float* images) {
  const int size = staging.shape.width * staging.shape.channels;
  for_each_row(staging, count, [=](std::ptrdiff_t to, std::ptrdiff_t from) HWY_ATTR {
    int i = 0;
    for (; f == Activation::relu && i + lanes <= size; i += lanes) {
      const Vector x = load(copy + from + i);
      store(y == nullptr ? relu(x) : back_through(Activation::relu, load(y + to + i), x),
            images + to + i);
    }
    for (; i < size; i += lanes) {
      const Vector x = load_first(copy + from + i, size - i);
      store_first(y == nullptr ? activate_compactly(f, x)
                               : back_through(f, load_first(y + to + i, size - i), x),
                  images + to + i, size - i);
    }
  });
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(stage_bytes);
HWY_EXPORT(stage_floats);
HWY_EXPORT(unstage_floats);

ConvolutionShape staged_shape(const ConvolutionShape& shape, ElementType type) {
  ConvolutionShape staged = shape.with_padding();
  if (type == ElementType::uint8 && shape.planes == 4 && shape.channels == 1 && shape.width >= 16)
    std::swap(staged.planes, staged.channels);
  return staged;
}

const float* Staging::stage(const void* images, ElementType type, int first, int count,
                            float* copy) const {
  const std::ptrdiff_t start = std::ptrdiff_t{first} * shape.input_size();
  if (has_padding()) blank(count, copy);
  if (type == ElementType::uint8) {
    const std::uint8_t* bytes = static_cast<const std::uint8_t*>(images) + start;
    HWY_DYNAMIC_DISPATCH(stage_bytes)(*this, bytes, count, copy);
    return copy;
  }
  const float* values = static_cast<const float*>(images) + start;
  if (!has_padding()) return values;
  HWY_DYNAMIC_DISPATCH(stage_floats)(*this, values, count, copy);
  return copy;
}

void Staging::blank(int count, float* copy) const {
  std::fill_n(copy, std::ptrdiff_t{count} * staged.input_size(), 0.0F);
}

void Staging::unstage(const float* copy, int count, Activation f, const float* y,
                      float* images) const {
  HWY_DYNAMIC_DISPATCH(unstage_floats)(*this, copy, count, f, y, images);
}

}  // namespace qflint::kernels::simd
#endif
