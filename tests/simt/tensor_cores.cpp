#include <mma.h>

#include <span>

#include "simt/traffic.h"

namespace simt {
namespace {

int first_row() { return static_cast<int>(lane()) / 4 * 2; }
int first_column() { return static_cast<int>(lane()) % 4 * 4; }

/// Waits for the warp, all of which must make the same call.
void expect_uniform(std::uint64_t call) {
  if (exchange(0xFFFFFFFF, call, 0) != call) raise("a warp's lanes differ in a wmma call");
}

template <class Element>
void expect_matrix(const Element* matrix, unsigned pitch, unsigned width) {
  const auto address = reinterpret_cast<std::uintptr_t>(matrix);
  expect_uniform(address ^ std::uint64_t{pitch} << 48);
  if (address % 32 != 0) raise("a wmma matrix is not aligned to 32 bytes");
  if (pitch * sizeof(Element) % 16 != 0) raise("a wmma pitch is not a multiple of 16 bytes");
  if (pitch < width) raise("a wmma pitch is less than its matrix's width");
}

/// As the machine code reads a factor. LDSM takes 16 bytes from each of eight rows at a time. It
/// cannot turn TF32 round, so that takes four loads of eight lines at four steps.
template <class Element>
void note_factor(const Element* matrix, unsigned pitch, bool along_steps) {
  static const char site = 0;
  if (along_steps || sizeof(Element) == 2) {
    const Element* row = matrix + lane() % 16 * pitch + lane() / 16 * 16 / sizeof(Element);
    return note_access(&site, row, 16, false);
  }
  for (unsigned i = 0; i < 4; ++i) {
    note_access(&site, matrix + (i / 2 * 4 + lane() % 4) * pitch + i % 2 * 8 + lane() / 4, 4,
                false);
  }
}

std::uint32_t float_bits(float value) { return std::bit_cast<std::uint32_t>(value); }
std::uint32_t float_bits(__nv_bfloat16 value) { return std::uint32_t{value.bits} << 16; }

/// Keeps this many bits after the point.
double cut(double value, int bits) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) >> (52 - bits) << (52 - bits));
}

/// NVIDIA leaves the rounding unspecified. Measured chips line the terms up with the largest, and
/// cut off both their last bits and the total's. This keeps no guard bit, like the worst of them.
float add_without_rounding(std::span<const double> terms) {
  double largest = 0;
  double total = 0;
  for (const double term : terms) {
    largest = std::max(largest, std::abs(term));
    total += term;
  }
  if (largest == 0 || !std::isfinite(total)) return static_cast<float>(total);
  const double unit = cut(largest, 0) * 0x1p-23;
  const double per_unit = 1 / unit;
  int units = 0;
  for (const double term : terms) units += static_cast<int>(term * per_unit);
  return static_cast<float>(cut(units * unit, 23));
}

}  // namespace

template <class Element>
void FragmentShare::load(const Element* matrix, unsigned pitch, bool left, bool along_steps,
                         int depth) {
  expect_matrix(matrix, pitch, along_steps ? depth : 16);
  note_factor(matrix, pitch, along_steps);
  const std::size_t line_gap = along_steps ? pitch : 1;
  const std::size_t step_gap = along_steps ? 1 : pitch;
  matrix += (left ? first_row() : first_column()) * line_gap;
  std::uint32_t all_bits = 0;
  for (int line = 0; line < (left ? 2 : 4); ++line) {
    for (int step = 0; step < depth; ++step) {
      const std::uint32_t bits = float_bits(matrix[line * line_gap + step * step_gap]);
      all_bits |= bits;
      values_[step][line] = std::bit_cast<float>(bits);
    }
  }
  if ((all_bits & 0x1FFF) != 0) raise("a wmma factor was not rounded to TF32");
  defined_ = true;
}

void FragmentShare::load(const float* matrix, unsigned pitch, bool left, bool along_steps) {
  load(matrix, pitch, left, along_steps, 8);
}

void FragmentShare::load(const __nv_bfloat16* matrix, unsigned pitch, bool left, bool along_steps) {
  load(matrix, pitch, left, along_steps, 16);
}

void FragmentShare::fill(float value) {
  std::fill_n(values_[0], 4, value);
  std::fill_n(values_[1], 4, value);
  defined_ = true;
}

void FragmentShare::multiply_add(const FragmentShare& a, const FragmentShare& b,
                                 const FragmentShare& c, int depth) {
  expect_uniform(depth);
  if (!a.defined_ || !b.defined_ || !c.defined_) raise("a wmma fragment was never filled");
  for (int row = 0; row < 2; ++row) {
    for (int column = 0; column < 4; ++column) {
      double terms[1 + most_depth] = {c.values_[row][column]};
      for (int step = 0; step < depth; ++step) {
        terms[1 + step] = double{a.values_[step][row]} * b.values_[step][column];
      }
      values_[row][column] = add_without_rounding(std::span(terms).first(1 + depth));
    }
  }
  defined_ = true;
}

void FragmentShare::store(float* matrix, unsigned pitch, bool row_major) const {
  expect_matrix(matrix, pitch, 16);
  // PTX wants every row aligned to a lane's part of the fragment, which for a factor is 16 bytes.
  if (pitch % 8 != 0) raise("the pitch of wmma's sums is not a multiple of 32 bytes");
  if (!defined_) raise("a wmma fragment was never filled");
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 4; ++j) {
      const std::size_t row = first_row() + i;
      const std::size_t column = first_column() + j;
      matrix[row_major ? row * pitch + column : column * pitch + row] = values_[i][j];
    }
  }
}

}  // namespace simt
