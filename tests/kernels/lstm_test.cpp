#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

QFLINT_KERNEL_SUITE(LstmKernel, test::KernelTest);

// The first input saturates i and g, which sets c to 1. The second is 0, which leaves the biases.
TEST_P(LstmKernel, OrdersItsGatesAsInputForgetCellOutput) {
  const float* weights = put({50, 0, 50, 0,     // x
                              0, 0, 0, 0,       // h
                              0.25, 3, -2, -1,  // The two biases add up to 1, 2, -1 and 0.
                              0.75, -1, 1, 1});
  const LstmLayer layer = {{1, 1}, weights, {zeros(8), zeros(8), zeros(2)}};
  float* hidden = zeros(2);
  device().run(LstmForward{{put<std::int32_t>({2, 3}), 1, 2}, layer, put({1, 0}), hidden});
  const std::vector<float> cells = get(layer.tape.cells, 2);
  EXPECT_NEAR(cells[0], 1, 1e-6);
  EXPECT_NEAR(cells[1], 0.32403, 1e-5);
  EXPECT_NEAR(get(hidden, 2)[1], 0.15657, 1e-5);
}

TEST_P(LstmKernel, HasNoGradientIfEverySentenceIsEmpty) {
  const Sentences sentences = {zeros<std::int32_t>(6), 2, 3};
  const auto ones = [&](std::size_t size) { return put(std::vector<float>(size, 1)); };
  const LstmLayer layer = {{1, 1}, ones(16), {ones(24), ones(24), ones(6)}};
  float* gradient = ones(16);
  device().run(LstmForward{sentences, layer, ones(6), ones(6)});
  device().run(LstmBackward{sentences, layer, ones(6), ones(6), gradient});
  EXPECT_EQ(get(gradient, 16), std::vector<float>(16));
}

}  // namespace
}  // namespace qflint::kernels
