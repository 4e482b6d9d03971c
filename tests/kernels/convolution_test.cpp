#include "nn/layers/window.h"
#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

class ConvolutionTest : public test::KernelTest {
 protected:
  /// One row through a kernel of three ones, at stride 2 with `same` padding.
  std::vector<float> convolve(const std::vector<float>& row, Activation f) {
    Convolution settings = {
        .filters = 1, .kernel = {1, 3}, .stride = {1, 2}, .padding = Padding::same};
    const ConvolutionShape shape =
        layers::fit_window(settings, {.image = true, .width = static_cast<int>(row.size())});
    float* output = zeros(shape.output_pixels());
    device().run(ConvolutionForward{
        {shape, f, put(row), ElementType::float32, put({1, 1, 1}), zeros(1), output}, 1});
    return get(output, shape.output_pixels());
  }
};

QFLINT_KERNEL_SUITE(ConvolutionKernel, ConvolutionTest);

TEST_P(ConvolutionKernel, PutsTheOddCellOfSamePaddingAtTheEnd) {
  EXPECT_TRUE(test::near(convolve({1, 2, 3, 4}, Activation::identity), {6, 7}));
  EXPECT_TRUE(test::near(convolve({1, 2, 3, 4, 5}, Activation::identity), {3, 9, 9}));
}

TEST_P(ConvolutionKernel, KeepsANanWhereItFallsAndNowhereElse) {
  const std::vector<float> y = convolve({NAN, 2, 3, 4}, Activation::relu);
  EXPECT_TRUE(std::isnan(y[0]));
  EXPECT_EQ(y[1], 7);
}

}  // namespace
}  // namespace qflint::kernels
