#include "kernels/buffer.h"
#include "support/devices.h"

namespace qflint::kernels {
namespace {

QFLINT_ON_EVERY_DEVICE(TickKernel);

TEST_P(TickKernel, RunsAtEachLaunchAndNotWhileRecorded) {
  const Buffer<std::uint64_t> counter(device(), 1);
  const auto recording = device().record([&] { device().run(Tick{counter.data()}); });
  EXPECT_EQ(counter.get(), 0);
  for (int launch = 0; launch < 3; ++launch) recording->launch();
  EXPECT_EQ(counter.get(), 3);
}

}  // namespace
}  // namespace qflint::kernels
