#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

class AdamTest : public test::KernelTest {
 protected:
  /// Long enough for both a vector loop and its tail.
  static constexpr std::size_t size = 19;

  float* filled(float value) { return put(std::vector(size, value)); }

  Adam adam(float gradient, float moment, float epsilon, const std::uint64_t* step) {
    return {filled(0),
            filled(gradient),
            filled(moment),
            filled(0),
            nullptr,
            size,
            0.9,
            0.999,
            epsilon,
            step,
            put<AdamControls>({{1e-3F, 1, 0}})};
  }
};

QFLINT_KERNEL_SUITE(AdamKernel, AdamTest);

TEST_P(AdamKernel, AddsEpsilonAfterTheBiasCorrection) {
  const Adam op = adam(1e-4F, 0, 1e-4F, put<std::uint64_t>({1}));
  device().run(op);
  EXPECT_TRUE(test::near(get(op.parameters, size), std::vector(size, -5e-4)));
}

TEST_P(AdamKernel, LetsAMomentDecayToZeroWithoutBecomingDenormal) {
  auto* step = zeros<std::uint64_t>(1);
  const Adam op = adam(0, 1e-3F, 1e-8F, step);
  const auto hundred_steps = device().record([&] {
    for (int i = 0; i < 100; ++i) {
      device().run(Tick{step});
      device().run(op);
    }
  });
  for (int i = 0; i < 20; ++i) {
    hundred_steps->launch();
    for (const float m : get(op.first_moments, size)) ASSERT_NE(std::fpclassify(m), FP_SUBNORMAL);
  }
  EXPECT_EQ(get(op.first_moments, size), std::vector(size, 0.0F));
}

TEST_P(AdamKernel, ShowsAnOverflowInPlaceOfHoldingStill) {
  const auto is_nan = [](float x) { return std::isnan(x); };
  const Adam unclipped = adam(1e25F, 0, 1e-8F, put<std::uint64_t>({1}));
  device().run(unclipped);
  EXPECT_TRUE(std::ranges::all_of(get(unclipped.parameters, size), is_nan));

  float* scale = zeros(1);
  device().run(ClipGradient{unclipped.gradients, size, 10, scale});
  EXPECT_TRUE(is_nan(get(scale, 1)[0]));

  const Adam large = adam(1e19F, 0, 1e-8F, put<std::uint64_t>({1}));
  device().run(large);
  EXPECT_TRUE(test::near(get(large.parameters, size), std::vector(size, -1e-3)));
}

TEST_P(AdamKernel, RestoresTheCallersFloatingPointMode) {
  device().run(adam(1, 0, 1e-8F, put<std::uint64_t>({1})));
  const volatile float smallest_normal = 0x1p-126F;
  EXPECT_EQ(std::fpclassify(smallest_normal / 2), FP_SUBNORMAL);
}

TEST_P(AdamKernel, ReadsItsControlsAtEachLaunch) {
  auto* controls = put<AdamControls>({{0.5F, 1, 0}});
  Adam op = adam(1, 0, 1e-8F, put<std::uint64_t>({1}));
  op.beta1 = op.beta2 = 0;
  op.controls = controls;
  op.target = filled(7);
  const auto recording = device().record([&] { device().run(op); });
  recording->launch();
  EXPECT_EQ(get(op.target, size), std::vector(size, 7.0F));

  const AdamControls later = {2, 1, 1};
  device().upload(controls, &later, sizeof later);
  recording->launch();
  EXPECT_TRUE(test::near(get(op.target, size), std::vector(size, -2.5)));
}

}  // namespace
}  // namespace qflint::kernels
