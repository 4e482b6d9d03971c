#include "support/kernel_test.h"

namespace qflint::kernels {
namespace {

QFLINT_KERNEL_SUITE(SquashedKernel, test::KernelTest);

/// A device always draws its noise. So the mean is moved until the sample is u, and the noise's
/// own term is taken back out, which leaves the density of a sample at its mean.
TEST_P(SquashedKernel, LogProbabilityHoldsWhereTanhSaturates) {
  SquashedSample op = {.head = zeros(4),
                       .rows = 2,
                       .size = 1,
                       .draw = {.counter = zeros<std::uint64_t>(1)},
                       .stream = Stream::actions,
                       .actions = {zeros(2), 1},
                       .spreads = zeros(2),
                       .log_probabilities = zeros(2)};
  device().run(op);
  const std::vector<float> noise = get(op.spreads, 2);
  op.head = put({1 - noise[0], 0, 20 - noise[1], 0});
  device().run(op);

  const std::vector<float> got = get(op.log_probabilities, 2);
  EXPECT_NEAR(got[0] + noise[0] * noise[0] / 2, -0.05138, 1e-5);
  EXPECT_NEAR(got[1] + noise[1] * noise[1] / 2, 37.6948, 1e-4);
  EXPECT_TRUE(test::near(get(op.actions.data, 2), {std::tanh(1.0), 1}));
}

}  // namespace
}  // namespace qflint::kernels
