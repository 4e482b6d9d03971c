// The cpu device in bf16, on each unit: the processor's vector instruction or AVX2's emulation of
// it, the software model of AMX, and AMX itself where there is one.
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cstdlib>
#include <optional>
#include <set>

#include "kernels/cases/cases.h"
#include "kernels/devices.h"
#include "kernels/simd/rounding.h"
#include "qflint/error.hpp"
#include "support/child.h"
#include "support/devices.h"
#include "support/hashed_device.h"
#include "support/matmuls.h"

namespace qflint::kernels {
namespace {

std::vector<Case> matmuls(Precision precision) {
  std::vector<Case> cases = all_cases(precision);
  std::erase_if(cases, [](const Case& c) {
    return !c.operation.starts_with("dense_") && !c.operation.starts_with("convolution_") &&
           !c.operation.starts_with("recurrent_");
  });
  return cases;
}

/// An instruction set, and the value of QFLINT_AMX.
class Bf16 : public testing::TestWithParam<std::tuple<test::TestDevice, std::string>> {
 protected:
  void SetUp() override {
    const auto& [where, amx] = GetParam();
    target_.emplace(where.simd_target);
    test::set_environment("QFLINT_EMULATE_BF16", "1");
    test::set_environment("QFLINT_AMX", amx.c_str());
    const simd::Rounding rounding = simd::open_bf16(1);
    if (rounding.matmuls.empty()) GTEST_SKIP() << "this instruction set has no bf16 matmul";
    if (amx.empty() && rounding.words != "bf16 on AMX") GTEST_SKIP() << "there is no AMX here";
  }
  void TearDown() override {
    test::set_environment("QFLINT_EMULATE_BF16", "");
    test::set_environment("QFLINT_AMX", "");
  }

 private:
  std::optional<test::SimdTarget> target_;
};

/// The model is slow, and AMX comes only with the best instruction set.
std::vector<Bf16::ParamType> bf16_units() {
  const std::vector<test::TestDevice> sets = test::instruction_sets();
  std::vector<Bf16::ParamType> units = {{sets[0], "model"}, {sets[0], ""}};
  for (const test::TestDevice& set : sets) units.emplace_back(set, "off");
  return units;
}

INSTANTIATE_TEST_SUITE_P(Units, Bf16, testing::ValuesIn(bf16_units()), [](const auto& instance) {
  return std::get<0>(instance.param).label + "_amx_" + std::get<1>(instance.param);
});

TEST_P(Bf16, PassesTheTableWithTheSameBitsOnThreeThreads) {
  test::HashedDevice one(1, Precision::bf16);
  test::HashedDevice three(3, Precision::bf16);
  for (const Case& c : matmuls(Precision::bf16))
    EXPECT_EQ(three.hashes_of(c), one.hashes_of(c)) << c.operation << ": " << c.name;
}

/// The table's bounds follow the device's precision, so it would pass in fp32 too.
TEST_P(Bf16, ChangesEveryKindOfMatmul) {
  test::HashedDevice exact(1, Precision::fp32);
  test::HashedDevice rounding(1, Precision::bf16);
  std::set<std::string> rounded;
  for (const Case& c : matmuls(Precision::bf16)) {
    if (!rounded.contains(c.operation) && rounding.hashes_of(c) != exact.hashes_of(c))
      rounded.insert(c.operation);
  }
  EXPECT_THAT(rounded,
              testing::ElementsAre("convolution_backward", "convolution_forward", "dense_backward",
                                   "dense_forward", "recurrent_backward", "recurrent_forward"));
}

TEST_P(Bf16, GivesTheTilesResultOnWholeNumbers) {
  using simd::Layout;
  const auto unit = std::move(simd::open_bf16(1).matmuls[0]);
  for (const auto& [rows, columns, depth] :
       {std::array{1, 9, 16}, {17, 33, 31}, {33, 259, 40}, {5, 17, 1031}}) {
    for (const Layout layout : {Layout::rows, Layout::columns, Layout::row_runs,
                                Layout::column_runs, Layout::scattered}) {
      SCOPED_TRACE(testing::Message()
                   << columns << " columns, layout " << static_cast<int>(layout));
      const simd::Operands operands(rows, columns, depth, layout, 0);
      unit->reserve(operands.a.size());
      expect_the_tiles_results([&](const auto& m, float* scratch) { unit->multiply(m, scratch); },
                               operands);
      if (layout != Layout::rows) continue;
      const auto by_panels = [&](const simd::Matmul& m, float* /*scratch*/) {
        std::vector<float> panels(panel_floats(m), NAN);
        unit->pack_panels(m, panels.data());
        unit->multiply_panels(m, panels.data());
      };
      expect_the_tiles_results(by_panels, operands);
    }
  }
}

/// Of one dense layer whose weights and inputs each lie between two values of bf16.
std::vector<float> sums_of_near_ones(int rows, int width, float spacing) {
  const std::vector<float> weights(std::size_t{1} * width * width, 1 + spacing * 3 / 4);
  const std::vector<float> bias(width);
  std::vector<float> input(std::size_t{1} * rows * width, -1 - spacing / 4);
  std::vector<float> output(input.size());
  const DenseLayer layer = {width,          width,       Activation::identity,
                            weights.data(), bias.data(), {output.data(), width}};
  open_cpu_device(1, Precision::bf16)->run(DenseForward{{&layer, 1}, {input.data(), width}, rows});
  return output;
}

TEST_P(Bf16, RoundsToTheNearest) {
  constexpr float spacing = 0x1p-7F;
  EXPECT_THAT(sums_of_near_ones(8, 64, spacing), testing::Each(-64 * (1 + spacing)));
}

TEST_P(Bf16, IsUsedOnlyForAMatmulThatIsLargeEnoughToGain) {
  if (std::get<1>(GetParam()) == "off" && processor().is_intel) GTEST_SKIP() << "it never gains";
  test::set_environment("QFLINT_EMULATE_BF16", "");
  if (simd::open_bf16(1).matmuls.empty()) GTEST_SKIP() << "it is only emulated";
  constexpr float spacing = 0x1p-7F;
  EXPECT_THAT(sums_of_near_ones(64, 128, spacing), testing::Each(-128 * (1 + spacing)));
  EXPECT_THAT(sums_of_near_ones(4, 128, spacing), testing::Each(testing::Lt(-128 * (1 + spacing))));
}

TEST(Precision, FollowsFromTheProcessorAndThePermission) {
  using simd::Bf16Unit;
  using simd::choose_bf16;
  EXPECT_EQ(choose_bf16(Amx::hardware, true, true).unit, Bf16Unit::tiles);
  EXPECT_EQ(choose_bf16(Amx::absent, true, false).unit, Bf16Unit::vectors);
  EXPECT_EQ(choose_bf16(Amx::absent, false, false).unit, Bf16Unit::none);
  for (const Amx amx : {Amx::absent, Amx::off, Amx::refused})
    EXPECT_EQ(choose_bf16(amx, true, true).unit, Bf16Unit::none);
  EXPECT_EQ(choose_bf16(Amx::refused, true, true).words,
            "the system refused the use of AMX, and without it bf16 is slower");
}

TEST(Precision, RefusesAnUnknownWishForAmx) {
  test::set_environment("QFLINT_AMX", "no");
  EXPECT_THAT([] { request_amx(true); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("QFLINT_AMX")));
  test::set_environment("QFLINT_AMX", "");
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
          testing::EndsWith(std::string(" in fp32, as it has no ") + name(wanted) + " matmuls"));
    }
  }
}

}  // namespace
}  // namespace qflint::kernels
