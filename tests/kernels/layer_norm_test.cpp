#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

class LayerNormTest : public test::KernelTest {
 protected:
  std::vector<float> normalise(const std::vector<float>& row) {
    float* output = zeros(3);
    device().run(LayerNormForward{Activation::identity, 1, 3, put(row), put({1, 1, 1}), zeros(3),
                                  output, zeros<RowMoments>(1)});
    return get(output, 3);
  }
};

QFLINT_KERNEL_SUITE(LayerNormKernel, LayerNormTest);

TEST_P(LayerNormKernel, LosesNothingToALargeOffset) {
  const double end = 1 / std::sqrt(2.0 / 3 + 1e-5);
  EXPECT_TRUE(test::near(normalise({1e4F, 1e4F + 1, 1e4F + 2}), {-end, 0, end}));
  EXPECT_TRUE(test::near(normalise({12345.678F, 12345.678F, 12345.678F}), {0, 0, 0}));
}

TEST_P(LayerNormKernel, ShowsAVarianceThatOverflows) {
  EXPECT_TRUE(std::isnan(normalise({0, 1e25F, -1e25F})[1]));
}

}  // namespace
}  // namespace qflint::kernels
