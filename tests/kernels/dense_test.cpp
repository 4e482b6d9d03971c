#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

class DenseTest : public test::KernelTest {
 protected:
  /// f of each value, as one row each.
  std::vector<float> activate(Activation f, const std::vector<float>& z) {
    const DenseLayer layer = {1, 1, f, put({1}), zeros(1), {zeros(z.size()), 1}};
    device().run(DenseForward{{&layer, 1}, {put(z), 1}, static_cast<int>(z.size())});
    return get(layer.output.data, z.size());
  }
};

QFLINT_KERNEL_SUITE(DenseKernel, DenseTest);

TEST_P(DenseKernel, KeepsANanSoThatDivergenceShows) {
  for (const Activation f : {Activation::identity, Activation::relu, Activation::tanh}) {
    const std::vector<float> y = activate(f, {NAN, 0});
    EXPECT_TRUE(std::isnan(y[0])) << "activation " << static_cast<int>(f);
    EXPECT_EQ(y[1], 0);
  }
}

TEST_P(DenseKernel, SaturatesTanhWithoutOverflow) {
  EXPECT_TRUE(test::near(activate(Activation::tanh, {-1e30F, -100, 50, 1e30F}), {-1, -1, 1, 1}));
}

}  // namespace
}  // namespace qflint::kernels
