// The matmuls that skip zeros, beside the tile's.
#include "kernels/simd/sparse.h"

#include <hwy/targets.h>

#include <array>

#include "kernels/simd/methods.h"
#include "support/devices.h"
#include "support/matmuls.h"

namespace qflint::kernels::simd {
namespace {

QFLINT_ON_DEVICES(Sparse, test::DeviceTest, test::instruction_sets());

TEST_P(Sparse, GivesTheTilesResultInEveryForm) {
  for (const auto& [rows, columns, depth] : {std::array{16, 25, 32},
                                             {17, 50, 65},
                                             {33, 64, 64},
                                             {259, 77, 33},
                                             {20, 96, 129},
                                             {16, 111, 49},
                                             {33, 300, 400}}) {
    for (const Layout layout : layouts_with_runs) {
      SCOPED_TRACE(testing::Message()
                   << columns << " columns, layout " << static_cast<int>(layout));
      expect_the_tiles_results(multiply_sparse_a, Operands(rows, columns, depth, layout, 0.5));
    }
  }
}

TEST_P(Sparse, SkipsTheZerosOfBInAWeightGradient) {
  for (const auto& [rows, columns, depth] :
       {std::array{64, 17, 32}, {261, 131, 70}, {100, 256, 33}}) {
    const Operands operands(rows, columns, depth, Layout::columns, 0.1, 0.7);
    expect_the_tiles_result(multiply_sparse_b, operands.matmul, operands.y);
  }
  Operands patches(192, 35, 70, Layout::column_runs, 0.1, 0.7);
  patches.matmul.start = Matmul::Start::resume;
  expect_the_tiles_result(multiply_sparse_b, patches.matmul, patches.y);
}

TEST_P(Sparse, DoesNotSkipANanOrPassItToAnotherRow) {
  for (const Layout layout : layouts_with_runs) {
    Operands operands(16, 64, 32, layout, 1);
    operands.a[operands.matmul.a_rows[0] + operands.matmul.a_depth[5]] = NAN;
    std::vector<float> scratch(packed_bytes / sizeof(float));
    operands.matmul.c = operands.y.data();
    multiply_sparse_a(operands.matmul, scratch.data());
    EXPECT_TRUE(std::isnan(operands.y[63]));
    EXPECT_EQ(operands.y[64], 0);
  }
}

TEST_P(Sparse, IsChosenForManyZerosInALargeEnoughMatmul) {
  const bool has_it = HWY_ARCH_X86 && hwy::SupportedAndGeneratedTargets().front() <= HWY_AVX2;
  ThreadPool pool(1);
  const auto method = [&](const Operands& operands) {
    return choose_method({pool, nullptr}, operands.matmul);
  };
  for (const Layout layout : layouts_with_runs) {
    EXPECT_EQ(method(Operands(64, 64, 120, layout, 0.5)), has_it ? Method::sparse_a : Method::tile);
    EXPECT_EQ(method(Operands(64, 64, 120, layout, 0.2)), Method::tile);
    EXPECT_EQ(method(Operands(64, 8, 120, layout, 0.5)), Method::tile);
    EXPECT_EQ(method(Operands(4, 64, 120, layout, 0.5)), Method::tile);
  }
  EXPECT_EQ(method(Operands(64, 64, 120, Layout::scattered, 0.9)), Method::tile);
  EXPECT_EQ(method(Operands(64, 64, 120, Layout::columns, 0.5, 0.8)),
            has_it ? Method::sparse_b : Method::tile);
}

}  // namespace
}  // namespace qflint::kernels::simd
