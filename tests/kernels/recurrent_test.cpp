#include "kernels/simd/kernels.h"
#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

QFLINT_KERNEL_SUITE(RecurrentKernel, test::KernelTest);

// The first input saturates i and g, which sets c to 1. The second is 0, which leaves the biases.
TEST_P(RecurrentKernel, OrdersItsGatesAsInputForgetCellOutput) {
  const float* weights = put({50, 0, 50, 0,     // x
                              0, 0, 0, 0,       // h
                              0.25, 3, -2, -1,  // The two biases add up to 1, 2, -1 and 0.
                              0.75, -1, 1, 1});
  const RecurrentLayer layer = {{1, 1}, weights, {zeros(8), zeros(8), zeros(2)}};
  float* hidden = zeros(2);
  const Memory memory = {.after = {zeros(4), 2}};
  device().run(RecurrentForward{{nullptr, 1, 2}, layer, put({1, 0}), hidden, true, memory});
  const std::vector<float> states = get(memory.after.data, 4);
  EXPECT_NEAR(states[1], 1, 1e-6);
  EXPECT_NEAR(states[3], 0.32403, 1e-5);
  EXPECT_NEAR(get(hidden, 2)[1], 0.15657, 1e-5);
}

TEST_P(RecurrentKernel, StartsAfreshWhereAnEpisodeEndsInsideASequence) {
  for (const RecurrentCell cell : {RecurrentCell::gru, RecurrentCell::lstm}) {
    const auto layer = [&] {
      return RecurrentLayer{
          {1, 1, cell}, put(std::vector<float>(16, 0.5)), {zeros(16), zeros(24), zeros(4)}};
    };
    const RecurrentLayer joined = layer();
    const Memory memory = {put<std::uint8_t>({0, 0, StepFlag::starts, 0})};
    float* hidden = zeros(4);
    float* fresh = zeros(2);
    float* input_grad = zeros(4);
    device().run(
        RecurrentForward{{nullptr, 1, 4}, joined, put({3, -2, 1, 0.5}), hidden, true, memory});
    device().run(RecurrentForward{{nullptr, 1, 2}, layer(), put({1, 0.5}), fresh});
    device().run(RecurrentBackward{
        {nullptr, 1, 4}, joined, put({0, 0, 0, 1}), input_grad, zeros(16), memory});
    EXPECT_EQ(get(hidden + 2, 2), get(fresh, 2));
    EXPECT_EQ(get(input_grad, 2), std::vector<float>(2));
    EXPECT_NE(get(input_grad, 4)[2], 0);
  }
}

TEST_P(RecurrentKernel, HasNoGradientIfEverySentenceIsEmpty) {
  const Sentences sentences = {zeros<std::int32_t>(6), 2, 3};
  const auto ones = [&](std::size_t size) { return put(std::vector<float>(size, 1)); };
  const RecurrentLayer layer = {{1, 1}, ones(16), {ones(24), ones(24), ones(6)}};
  float* gradient = ones(16);
  device().run(RecurrentForward{sentences, layer, ones(6), ones(6)});
  device().run(RecurrentBackward{sentences, layer, ones(6), ones(6), gradient});
  EXPECT_EQ(get(gradient, 16), std::vector<float>(16));
}

TEST(RecurrentScratch, ForManySequencesServesOneToo) {
  RecurrentForward op = {{nullptr, 1, 20}, {{8, 16}, nullptr, {}}, nullptr, nullptr};
  const std::size_t for_one = simd::scratch_bytes(op);
  op.sentences.rows = 32;
  EXPECT_GE(simd::scratch_bytes(op), for_one);
}

}  // namespace
}  // namespace qflint::kernels
