// The int8 convolution. The input is quantised into scratch, with explicit padding. Then a tile of
// pixels x filters stays in registers, while each pixel's quads (four adjacent bytes) are broadcast
// and multiplied by the weights. The int8 dense layer is in single_row.cpp.
#include "kernels/ops/quantised.h"

#include <cstring>

#include "kernels/simd/amx.h"
#include "kernels/simd/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/quantised.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> words;
using Words = hn::Vec<hn::RebindToSigned<Floats>>;

/// 5 x 4 sums, 4 vectors of weights and 3 others fit in 32 registers, and 5 x 2 + 2 + 3 in 16.
constexpr int tile_pixels = 5;
constexpr int tile_vectors = registers / 8;

/// Adds to each 32-bit lane the dot product of its four quantised inputs and four quantised
/// weights.
template <bool Vnni>
HWY_INLINE Words add_dots(Words sums, Words inputs, Words weights) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
#if !HWY_COMPILER_MSVC
  if constexpr (Vnni) {  // In assembly, since the compiler's target is plain AVX-512.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(inputs.raw), "v"(weights.raw));
    return sums;
  }
#endif
  const __m512i pairs = _mm512_maddubs_epi16(inputs.raw, weights.raw);
  return sums + Words{_mm512_madd_epi16(pairs, _mm512_set1_epi16(1))};
#elif HWY_TARGET == HWY_AVX2
  const __m256i pairs = _mm256_maddubs_epi16(inputs.raw, weights.raw);
  return sums + Words{_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))};
#elif HWY_TARGET == HWY_SSE4
  const __m128i pairs = _mm_maddubs_epi16(inputs.raw, weights.raw);
  return sums + Words{_mm_madd_epi16(pairs, _mm_set1_epi16(1))};
#else
  for (int shift = 0; shift < 32; shift += 8) {
    sums += hn::ShiftRight<24>(hn::ShiftLeftSame(inputs, shift)) *
            hn::ShiftRight<24>(hn::ShiftLeftSame(weights, shift));
  }
  return sums;
#endif
}

Quantiser quantiser_for(const float* values, int size) {
  Vector low = zero();
  Vector high = zero();
  Vector poison = zero();  // Min and Max can drop a NaN, which has to reach the output.
  for (int i = 0; i < size; i += lanes) {
    const Vector x = load_first(values + i, size - i);
    low = hn::Min(low, x);
    high = hn::Max(high, x);
    poison += x * zero();
  }
  Quantiser quantiser = Quantiser::spanning(hn::GetLane(hn::MinOfLanes(floats, low)),
                                            hn::GetLane(hn::MaxOfLanes(floats, high)));
  quantiser.step += sum_of(poison);
  return quantiser;
}

void round_row(const float* values, int size, Quantiser quantiser, std::uint8_t* row) {
  const hn::Rebind<std::uint8_t, Floats> narrow;
  for (int i = 0; i < size; i += lanes) {  // The scratch has room for the last vector.
    const Words rounded =
        hn::NearestInt(load_first(values + i, size - i) * broadcast(quantiser.per_unit));
    const Words top = hn::Set(words, max_quantised);
    const Words shifted = hn::Min(hn::Min(rounded, top) + hn::Set(words, quantiser.zero), top);
    hn::StoreU(hn::DemoteTo(narrow, shifted), narrow, row + i);
  }
}

void round_row(const std::uint8_t* bytes, int size, Quantiser /*quantiser*/, std::uint8_t* row) {
  const hn::ScalableTag<std::uint8_t> tag;
  const int count = static_cast<int>(hn::Lanes(tag));
  for (int i = 0; size < count && i < size; ++i) row[i] = Quantiser::of(bytes[i]);
  for (int i = 0; size >= count && i < size; i += count) {
    const int at = std::min(i, size - count);  // The last vector overlaps the one before.
    const auto halves = hn::AverageRound(hn::LoadU(tag, bytes + at), hn::Zero(tag));
    hn::StoreU(hn::Min(halves, hn::Set(tag, max_quantised)), tag, row + at);
  }
}

/// For float input, a row's last vector overruns into the padding. It writes the quantised value of
/// 0.0 there, which is what the padding holds.
template <class Value>
void round_image(const ConvolutionShape& shape, const Value* input, Quantiser quantiser,
                 std::uint8_t* staged) {
  const ConvolutionShape padded = shape.with_padding();
  if (padded.input_size() == shape.input_size()) {
    return round_row(input, shape.input_size(), quantiser, staged);
  }
  std::memset(staged, quantiser.zero, padded.input_size());
  for (int d = 0; d < shape.depth(); d += shape.channels) {
    for (int y = 0; y < shape.height; ++y) {
      round_row(input + shape.offset(y, 0, d), shape.width * shape.channels, quantiser,
                staged + padded.offset(y + shape.pad_top, shape.pad_left, d));
    }
  }
}

/// Quad q of output pixel i is at image[pixels[i] + quads[q]].
struct Staged {
  const std::uint8_t* image;
  const std::int32_t* pixels;
  const std::int32_t* quads;
  Quantiser quantiser;
};

/// Turns sums[pixels][width] into outputs, starting at `pixel` and at filter `first`.
HWY_NOINLINE void finish_sums(const QuantisedConvolution& op, Quantiser quantiser,
                              const std::int32_t* sums, int pixel, int pixels, int first,
                              int width) {
  const int filters = op.shape.filters;
  const int rows = std::min(pixels, op.shape.output_pixels() - pixel);
  for (int column = 0; column < std::min(width, filters - first); column += lanes) {
    const int filter = first + column;
    const Words excess =
        hn::Set(words, quantiser.zero) * hn::LoadU(words, op.weights.totals + filter);
    const Vector scale = broadcast(quantiser.step) * load(op.weights.scales + filter);
    const Vector bias = load(op.weights.bias + filter);
    for (std::ptrdiff_t r = 0; r < rows; ++r) {
      const Vector sum = hn::ConvertTo(floats, hn::Load(words, sums + r * width + column) - excess);
      store_first(activate_compactly(op.activation, hn::MulAdd(sum, scale, bias)),
                  op.output + (pixel + r) * filters + filter, filters - filter);
    }
  }
}

#define QFLINT_FOR_TILE \
  HWY_UNROLL(5)         \
  for (int r = 0; r < tile_pixels; ++r) HWY_UNROLL(4) for (int v = 0; v < Vectors; ++v)

/// Computes every output pixel, for `Vectors` vectors of filters starting at `first`.
template <int Vectors, bool Vnni>
HWY_NOINLINE void convolve_filters(const QuantisedConvolution& op, const Staged& staged,
                                   int first) {
  const int filters = op.shape.filters;
  const int pixels = op.shape.output_pixels();
  const int quads = op.quads();
  for (int pixel = 0; pixel < pixels; pixel += tile_pixels) {
    const std::uint8_t* patch[tile_pixels];
    for (int r = 0; r < tile_pixels; ++r) {
      patch[r] = staged.image + staged.pixels[std::min(pixel + r, pixels - 1)];
    }
    Words sums[tile_pixels][Vectors];
    for (auto& row : sums) {
      for (Words& sum : row) sum = hn::Zero(words);
    }
    const auto* weights = reinterpret_cast<const std::int32_t*>(op.weights.values) + first;
    for (int q = 0; q < quads; ++q, weights += padded_outputs(filters)) {
      QFLINT_FOR_TILE {
        std::int32_t quad = 0;
        std::memcpy(&quad, patch[r] + staged.quads[q], sizeof quad);
        sums[r][v] =
            add_dots<Vnni>(sums[r][v], hn::Set(words, quad), hn::LoadU(words, weights + v * lanes));
      }
    }

    HWY_ALIGN std::int32_t spilled[tile_pixels][Vectors * lanes];
    QFLINT_FOR_TILE hn::Store(sums[r][v], words, spilled[r] + v * lanes);
    finish_sums(op, staged.quantiser, spilled[0], pixel, tile_pixels, first, Vectors * lanes);
  }
}

#undef QFLINT_FOR_TILE

template <bool Vnni, int Vectors = tile_vectors>
void convolve_from(const QuantisedConvolution& op, const Staged& staged, int first) {
  for (; first + (Vectors - 1) * lanes < op.shape.filters; first += Vectors * lanes) {
    convolve_filters<Vectors, Vnni>(op, staged, first);
  }
  if constexpr (Vectors > 1) convolve_from<Vnni, Vectors / 2>(op, staged, first);
}

/// The quantised weights already have the layout of AMX's B. Its A is built by im2col, 32 pixels at
/// a time, with a row of quads for each. Whatever follows a row's quads is multiplied by zeros.
void convolve_on_amx(const QuantisedConvolution& op, const Staged& staged, std::int32_t* unfolded) {
  const AmxTiles tiles(op.weights.amx);
  const int pixels = op.shape.output_pixels();
  const int quads = op.quads();
  const int run = op.quads_in_a_run();
  const std::ptrdiff_t pitch = op.padded_quads() + amx_side;
  const std::ptrdiff_t filters = padded_outputs(op.shape.filters);
  const auto* weights = reinterpret_cast<const std::int32_t*>(op.weights.values);
  alignas(64) std::int32_t sums[amx_block * amx_block];
  for (int pixel = 0; pixel < pixels; pixel += amx_block) {
    for (int r = 0; r < std::min(amx_block, pixels - pixel); ++r) {
      const std::uint8_t* patch = staged.image + staged.pixels[pixel + r];
      for (int q = 0; q < quads;
           q += run) {  // A run's last copy overruns into the next run's place.
        const std::uint8_t* from = patch + staged.quads[q];
        for (std::ptrdiff_t i = 0; i < run; i += 4)
          std::memcpy(unfolded + r * pitch + q + i, from + 4 * i, 16);
      }
    }
    for (int filter = 0; filter < filters; filter += amx_block) {
      const std::ptrdiff_t second = filter + amx_side < filters ? amx_side : 0;
      tiles.multiply({unfolded, pitch, amx_side * pitch, amx_side},
                     {weights + filter, filters, second, amx_side * filters},
                     op.padded_quads() / amx_side, sums);
      finish_sums(op, staged.quantiser, sums, pixel, amx_block, filter, amx_block);
    }
  }
}

void convolve(const QuantisedConvolution& op, std::byte* scratch) {
  const ConvolutionShape padded = op.shape.with_padding();
  auto* const unfolded = reinterpret_cast<std::int32_t*>(scratch);
  std::int32_t* const pixels = unfolded + op.unfolded_quads();
  std::int32_t* next = pixels;
  for (int y = 0; y < padded.output_height; ++y) {
    const int row = padded.offset(y * padded.stride_y, 0, 0);
    for (int x = 0; x < padded.output_width; ++x)
      *next++ = row + x * padded.stride_x * padded.channels;
  }
  const std::int32_t* const quads = next;
  for (int d = 0; d < padded.depth(); d += padded.channels) {
    for (int y = 0; y < padded.kernel_height; ++y) {
      const int run = padded.offset(y, 0, d);
      for (int q = 0; q < op.quads_in_a_run(); ++q) *next++ = run + 4 * q;
    }
  }

  auto* const image = reinterpret_cast<std::uint8_t*>(next);
  Quantiser quantiser = Quantiser::of_bytes();
  if (op.input_type == ElementType::uint8) {
    round_image(op.shape, static_cast<const std::uint8_t*>(op.input), quantiser, image);
  } else {
    quantiser = quantiser_for(static_cast<const float*>(op.input), op.shape.input_size());
    round_image(op.shape, static_cast<const float*>(op.input), quantiser, image);
  }

  const Staged staged = {image, pixels, quads, quantiser};
  if (is_usable(op.weights.amx)) return convolve_on_amx(op, staged, unfolded);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3 && !HWY_COMPILER_MSVC
  if (__builtin_cpu_supports("avx512vnni")) return convolve_from<true>(op, staged, 0);
#endif
  convolve_from<false>(op, staged, 0);
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(convolve);

/// A smaller convolution would not fill AMX's tiles.
Amx request_amx_for(const QuantisedConvolution& op) {
  const bool fills = op.shape.filters > amx_side && op.quads() >= amx_side &&
                     op.shape.output_pixels() >= amx_block;
  return fills ? request_amx(has_avx512()) : Amx::absent;
}

void run(const QuantisedConvolution& op, std::byte* scratch) {
  HWY_DYNAMIC_DISPATCH(convolve)(op, scratch);
}

/// A run's last quad and a row's last vector reach past the image, by less than a cache line.
std::size_t scratch_bytes_for(const QuantisedConvolution& op) {
  return sizeof(std::int32_t) * (op.unfolded_quads() + op.shape.output_pixels() + op.quads()) +
         op.shape.with_padding().input_size() + 64;
}

}  // namespace qflint::kernels::simd
#endif
