// The cpu device in bf16: by the processor's own instruction where it has one, and by AVX2's
// emulation of it.
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cstdlib>
#include <set>

#include "kernels/cases/cases.h"
#include "kernels/devices.h"
#include "support/child.h"
#include "support/devices.h"
#include "support/hashed_device.h"

namespace qflint::kernels {
namespace {

std::vector<Case> products(Precision precision) {
  std::vector<Case> cases = all_cases(precision);
  std::erase_if(cases, [](const Case& c) {
    return !c.operation.starts_with("dense_") && !c.operation.starts_with("convolution_");
  });
  return cases;
}

class Bf16Test : public test::DeviceTest {
 protected:
  void SetUp() override {
    test::set_environment("QFLINT_EMULATE_BF16", "1");
    if (open_cpu_device(1, Precision::bf16)->precision() != Precision::bf16)
      GTEST_SKIP() << "this instruction set has no bf16 products";
  }
  void TearDown() override { test::set_environment("QFLINT_EMULATE_BF16", ""); }
};

QFLINT_ON_DEVICES(Bf16, Bf16Test, test::instruction_sets());

TEST_P(Bf16, PassesTheTableWithTheSameBitsOnThreeThreads) {
  test::HashedDevice one(1, Precision::bf16);
  test::HashedDevice three(3, Precision::bf16);
  for (const Case& c : products(Precision::bf16))
    EXPECT_EQ(three.hashes_of(c), one.hashes_of(c)) << c.operation << ": " << c.name;
}

/// The table's bounds follow the device's precision, so it would pass in fp32 too.
TEST_P(Bf16, ChangesEveryKindOfProduct) {
  test::HashedDevice exact(1, Precision::fp32);
  test::HashedDevice rounding(1, Precision::bf16);
  std::set<std::string> rounded;
  for (const Case& c : products(Precision::bf16)) {
    if (!rounded.contains(c.operation) && rounding.hashes_of(c) != exact.hashes_of(c))
      rounded.insert(c.operation);
  }
  EXPECT_THAT(rounded, testing::ElementsAre("convolution_backward", "convolution_forward",
                                            "dense_backward", "dense_forward"));
}

TEST_P(Bf16, RoundsToTheNearest) {
  constexpr int rows = 8;
  constexpr int width = 64;
  constexpr float spacing = 0x1p-7F;
  const std::unique_ptr<Device> device = open_cpu_device(1, Precision::bf16);
  const std::vector<float> weights(std::size_t{width} * width, 1 + spacing * 3 / 4);
  const std::vector<float> bias(width);
  std::vector<float> input(std::size_t{rows} * width, -1 - spacing / 4);
  std::vector<float> output(input.size());
  const DenseLayer layer = {width,          width,       Activation::identity,
                            weights.data(), bias.data(), {output.data(), width}};
  device->run(DenseForward{{&layer, 1}, {input.data(), width}, rows});
  EXPECT_THAT(output, testing::Each(-width * (1 + spacing)));
}

TEST(Precision, FallsBackOnFp32AndSaysSo) {
  const test::SimdTarget plainest(hwy::SupportedAndGeneratedTargets().back());
  for (const char* where : {"cpu", "eigen"}) {
    for (const Precision wanted : {Precision::bf16, Precision::tf32}) {
      const std::unique_ptr<Device> device =
          open_device({.device = where, .precision = wanted}).device;
      if (HWY_ARCH_ARM_A64 && device->precision() == Precision::bf16) continue;
      EXPECT_EQ(device->precision(), Precision::fp32);
      EXPECT_THAT(
          describe(*device, wanted),
          testing::EndsWith(std::string(" in fp32, as it has no ") + name(wanted) + " products"));
    }
  }
}

}  // namespace
}  // namespace qflint::kernels
