// The product that skips zeros, beside the tile's. Small whole numbers make every sum exact.
#include "kernels/simd/sparse.h"

#include <hwy/targets.h>

#include <array>
#include <cmath>
#include <vector>

#include "kernels/math/philox.h"
#include "support/devices.h"

namespace qflint::kernels::simd {
namespace {

enum class Layout { rows, columns, runs };

struct Operands {
  Operands(int rows, int columns, int depth, Layout layout, double zeros) {
    Random random;
    const auto numbers = [&](int count, double share_of_zeros) {
      std::vector<float> values(count);
      for (float& value : values) {
        const bool zero = random.uniform(0, 1) < share_of_zeros;
        value = zero ? 0 : static_cast<float>(2 * random.index(4) - 3);
      }
      return values;
    };
    // As in a picture: runs of 40 taps, with gaps between them.
    for (int k = 0; k < depth; ++k) taps.push_back(k + k / 40 * 3);
    const int pitch = layout == Layout::runs ? taps.back() + 1 : depth;
    for (int row = 0; row < rows; ++row) pixels.push_back((rows - 1 - row) * pitch);
    a = numbers(rows * pitch, zeros);
    b = numbers(depth * columns, 0);
    bias = numbers(columns, 0);
    y = numbers(rows * columns, 0);
    product = {.rows = rows,
               .columns = columns,
               .depth = depth,
               .a = a.data(),
               .a_rows = layout == Layout::runs ? Axis{0, pixels.data()}
                                                : Axis{layout == Layout::rows ? depth : 1},
               .a_depth = layout == Layout::runs ? Axis{0, taps.data()}
                                                 : Axis{layout == Layout::rows ? 1 : rows},
               .b = b.data(),
               .b_stride = columns,
               .c = nullptr,
               .c_rows = {columns},
               .bias = bias.data(),
               .y_stride = columns};
  }

  std::vector<std::int32_t> taps, pixels;
  std::vector<float> a, b, bias, y;
  Product product = {};
};

void expect_the_tiles_result(Product product, const std::vector<float>& before) {
  std::vector<float> scratch(packed_bytes / sizeof(float), NAN);
  std::vector<float> skipping = before;
  std::vector<float> tiled = before;
  product.c = skipping.data();
  multiply_sparse(product, scratch.data());
  product.c = tiled.data();
  multiply(product, scratch.data());
  EXPECT_NE(tiled, before);
  EXPECT_TRUE(skipping == tiled);
}

QFLINT_ON_DEVICES(Sparse, test::DeviceTest, test::instruction_sets());

TEST_P(Sparse, GivesTheTilesResultInEveryForm) {
  using Start = Product::Start;
  for (const auto& [rows, columns, depth] : {std::array{16, 25, 32},
                                             {17, 50, 65},
                                             {131, 77, 33},
                                             {20, 96, 129},
                                             {16, 111, 49},
                                             {33, 300, 400}}) {
    for (const Layout layout : {Layout::rows, Layout::columns, Layout::runs}) {
      SCOPED_TRACE(testing::Message()
                   << columns << " columns, layout " << static_cast<int>(layout));
      const Operands operands(rows, columns, depth, layout, 0.5);
      Product product = operands.product;
      for (const Start start : {Start::add, Start::resume, Start::bias}) {
        product.start = start;
        expect_the_tiles_result(product, operands.y);
      }
      product.activation = Activation::relu;
      expect_the_tiles_result(product, operands.y);
      product.start = Start::zero;
      product.y = operands.y.data();
      product.b_transposed = true;
      product.b_stride = depth;
      expect_the_tiles_result(product, operands.y);
    }
  }
}

TEST_P(Sparse, DoesNotSkipANan) {
  Operands operands(16, 64, 32, Layout::rows, 1);
  operands.a[5] = NAN;
  std::vector<float> scratch(packed_bytes / sizeof(float));
  operands.product.c = operands.y.data();
  multiply_sparse(operands.product, scratch.data());
  EXPECT_TRUE(std::isnan(operands.y[63]));
  EXPECT_EQ(operands.y[64], 0);
}

TEST_P(Sparse, IsChosenForManyZerosInALargeEnoughProduct) {
  const bool has_it = HWY_ARCH_X86 && hwy::SupportedAndGeneratedTargets().front() <= HWY_AVX2;
  for (const Layout layout : {Layout::rows, Layout::columns, Layout::runs}) {
    EXPECT_EQ(is_sparse(Operands(64, 64, 120, layout, 0.5).product), has_it);
    EXPECT_FALSE(is_sparse(Operands(64, 64, 120, layout, 0.2).product));
    EXPECT_FALSE(is_sparse(Operands(64, 8, 120, layout, 0.5).product));
    EXPECT_FALSE(is_sparse(Operands(4, 64, 120, layout, 0.5).product));
  }
}

}  // namespace
}  // namespace qflint::kernels::simd
