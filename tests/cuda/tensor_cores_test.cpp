#include <vector>

#include "gpu.h"
#include "kernels/buffer.h"

namespace qflint::test {
namespace {

using kernels::Buffer;

class CudaTensorCores : public GpuTest, public testing::WithParamInterface<Precision> {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped()) return;
    device = kernels::open_cuda_device(0, false, GetParam());
    if (device->precision() != GetParam()) GTEST_SKIP() << device->description();
  }
};
INSTANTIATE_TEST_SUITE_P(CudaFormats, CudaTensorCores,
                         testing::Values(Precision::tf32, Precision::bf16),
                         [](const auto& test) { return kernels::name(test.param); });

TEST_P(CudaTensorCores, PassTheDenseAndConvolutionCases) {
  expect_cases_pass(*device, "dense");
  expect_cases_pass(*device, "convolution");
}

/// For the sanitizers, which slow tensor cores most of all. It has each kind of matmul, with
/// 16-byte loads and without, and with split sums.
TEST_P(CudaTensorCores, PassASampleOfThem) {
  int count = 0;
  for (const kernels::Case& each : kernels::all_cases(GetParam())) {
    const bool chosen = each.name.starts_with("5 rows of 2100-10, relu then identity") ||
                        each.name.starts_with("3 of 1x6x7x16");
    if (!chosen || each.name.find("column") != std::string::npos) continue;
    EXPECT_NO_THROW(each.run(*device)) << each.operation << ", " << each.name;
    ++count;
  }
  EXPECT_GE(count, 8);
}

/// The table would pass in fp32 too. This shows that each kind of layer rounds, and to the nearest.
TEST_P(CudaTensorCores, RoundToTheirFormat) {
  const float spacing = GetParam() == Precision::tf32 ? 0x1p-10F : 0x1p-7F;
  constexpr int outputs = 1100;  // Too wide for a stack.
  Buffer<float> input(*device, 1);
  Buffer<float> weights(*device, outputs);
  const Buffer<float> bias(*device, outputs);
  const Buffer<float> output(*device, outputs);
  const auto expect_rounded = [&](const kernels::Operation& operation, float sign) {
    input.set(sign * (1 + spacing / 4));
    weights.upload(std::vector(outputs, 1 + spacing * 3 / 4));
    device->run(operation);
    EXPECT_EQ(output.to_vector(), std::vector(outputs, sign * (1 + spacing)));
  };

  const kernels::DenseLayer layer = {
      1, outputs, Activation::identity, weights.data(), bias.data(), {output.data(), outputs}};
  expect_rounded(kernels::DenseForward{{&layer, 1}, {input.data(), 1}, 1}, 1);
  const kernels::ConvolutionShape point = {1, 1, 1, 1, outputs, 1, 1, 1, 1, 0, 0, 1, 1};
  expect_rounded(
      kernels::ConvolutionForward{{point, Activation::identity, input.data(), ElementType::float32,
                                   weights.data(), bias.data(), output.data()},
                                  1},
      -1);
}

}  // namespace
}  // namespace qflint::test
