// Matmuls of small whole numbers. Every sum is exact even in bf16, so any way to multiply must give
// the tile's result.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <vector>

#include "kernels/math/philox.h"
#include "kernels/simd/methods.h"

namespace qflint::kernels::simd {

/// What lies side by side in A: all of a row or a column, or as in an image, runs of them.
enum class Layout { rows, columns, row_runs, column_runs, scattered };
inline constexpr Layout layouts_with_runs[] = {Layout::rows, Layout::columns, Layout::row_runs,
                                               Layout::column_runs};

struct Operands {
  Operands(int rows, int columns, int depth, Layout layout, double zeros, double zeros_in_b = 0) {
    Random random;
    const auto numbers = [&](int count, double share_of_zeros) {
      std::vector<float> values(count);
      for (float& value : values) {
        const bool zero = random.uniform(0, 1) < share_of_zeros;
        value = zero ? 0 : static_cast<float>(2 * random.index(4) - 3);
      }
      return values;
    };
    const bool turned = layout == Layout::columns || layout == Layout::column_runs;
    const bool tabled = layout != Layout::rows && layout != Layout::columns;
    const int lines = turned ? depth : rows;
    const int length = turned ? rows : depth;
    const int run = layout == Layout::scattered ? 6 : turned ? 128 : 40;
    for (int i = 0; i < length; ++i) taps.push_back(i + i / run * 3);
    const int pitch = tabled ? taps.back() + 1 : length;
    for (int i = 0; i < lines; ++i) pixels.push_back((turned ? i : lines - 1 - i) * pitch);
    const Axis along = tabled ? Axis{0, taps.data()} : Axis{1};
    const Axis across = tabled ? Axis{0, pixels.data()} : Axis{pitch};
    a = numbers(lines * pitch, zeros);
    b = numbers(depth * columns, zeros_in_b);
    bias = numbers(columns, 0);
    y = numbers(rows * columns, 0);
    matmul = {.rows = rows,
              .columns = columns,
              .depth = depth,
              .a = a.data(),
              .a_rows = turned ? along : across,
              .a_depth = turned ? across : along,
              .b = b.data(),
              .b_stride = columns,
              .c = nullptr,
              .c_rows = {columns},
              .bias = bias.data(),
              .y_stride = columns};
  }

  std::vector<std::int32_t> taps, pixels;
  std::vector<float> a, b, bias, y;
  Matmul matmul = {};
};

using Multiply = std::function<void(const Matmul&, float* scratch)>;

inline void expect_the_tiles_result(const Multiply& other, Matmul matmul,
                                    const std::vector<float>& before) {
  std::vector<float> scratch(method_bytes / sizeof(float), NAN);
  std::vector<float> got = before;
  std::vector<float> tiled = before;
  matmul.c = got.data();
  other(matmul, scratch.data());
  matmul.c = tiled.data();
  multiply(matmul, scratch.data());
  EXPECT_NE(tiled, before);
  EXPECT_TRUE(got == tiled);
}

/// With each start, each finish, and B either way round.
inline void expect_the_tiles_results(const Multiply& other, const Operands& operands) {
  using Start = Matmul::Start;
  Matmul matmul = operands.matmul;
  for (const Start start : {Start::add, Start::resume, Start::bias}) {
    matmul.start = start;
    expect_the_tiles_result(other, matmul, operands.y);
  }
  matmul.activation = Activation::relu;
  expect_the_tiles_result(other, matmul, operands.y);
  matmul.start = Start::zero;
  matmul.y = operands.y.data();
  matmul.b_transposed = true;
  matmul.b_stride = matmul.depth;
  expect_the_tiles_result(other, matmul, operands.y);
}

}  // namespace qflint::kernels::simd
