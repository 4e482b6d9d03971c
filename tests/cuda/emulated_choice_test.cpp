// Which device and which kernels the settings lead to, and what the user is told.
#include "gpu.h"
#include "qflint/actor_critic.hpp"
#include "qflint/dqn.hpp"
#include "simt/simt.h"
#include "support/temporary_folder.h"

namespace qflint::test {
namespace {

std::string device_for(DqnSettings settings) {
  settings.replay.capacity = 2000;
  return Dqn({.shape = {8}}, {.count = 4}, settings).device();
}

TEST(CudaChoice, AutoLeavesASmallNetworkToTheCpuAndSaysSo) {
  const std::string small = device_for({});
  EXPECT_TRUE(small.starts_with("cpu")) << small;
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "because the network is too small for a GPU", small);
  const ActorCritic ddpg(ActorCritic::Algorithm::ddpg, {.shape = {3}}, {.low = {0}, .high = {1}},
                         {.actor = {.hidden = {16}}, .critic = {.hidden = {16}}});
  EXPECT_TRUE(ddpg.device().starts_with("cpu"));
}

TEST(CudaChoice, AutoTakesTheGpuForWideLayersOrLargeBatchesOrWhenTold) {
  EXPECT_TRUE(device_for({.network = {.hidden = {256, 256}}}).starts_with("cuda:0"));
  EXPECT_TRUE(device_for({.batch_size = 1024}).starts_with("cuda:0"));
  EXPECT_TRUE(device_for({.compute = {.device = "cuda"}}).starts_with("cuda:0"));
  EXPECT_TRUE(device_for({.compute = {.vendor = true}}).starts_with("cuda:0"));
  const ActorCritic ddpg(ActorCritic::Algorithm::ddpg, {.shape = {3}}, {.low = {0}, .high = {1}},
                         {.actor = {.hidden = {16}}, .critic = {.hidden = {256, 256}}});
  EXPECT_TRUE(ddpg.device().starts_with("cuda:0"));
}

TEST(CudaChoice, EveryRouteRefusesAGpuThatComputesWrongly) {
  const ObservationSpace seen = {.shape = {8}};
  const DqnSettings wide = {.network = {.hidden = {256, 256}}, .replay = {.capacity = 2000}};
  DqnSettings on_cpu = wide;
  on_cpu.compute.device = "cpu";
  const TemporaryFolder folder;
  Dqn(seen, {.count = 4}, on_cpu).save(folder / "agent");

  const simt::Configured faulty({.dead_kernels = "Adam"});
  for (const std::string& error :
       {error_of([&] { (void)Dqn(seen, {.count = 4}, wide); }),
        error_of([&] { (void)Agent::load(folder / "agent"); }), error_of([&] {
          (void)Sac(seen, {.low = {0}, .high = {1}},
                    {.actor = {.hidden = {8}}, .critic = {.hidden = {8}}, .compute = {"cuda"}});
        })}) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "disagrees with the CPU on one update", error);
  }
}

TEST(CudaChoice, ClippingIsCheckedIfItIsUsed) {
  const simt::Configured faulty({.dead_kernels = "ClipGradient"});
  const auto error_with = [](double norm) {
    return error_of(
        [&] { device_for({.optimizer = {.max_gradient_norm = norm}, .compute = {"cuda"}}); });
  };
  EXPECT_EQ(error_with(0), "");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "disagrees with the CPU", error_with(10));
}

TEST(CudaChoice, TensorCoresAreOptInAndNeedSm80) {
  const auto described = [](const simt::Settings& gpu, Precision precision, bool vendor = false) {
    const simt::Configured configured(gpu);
    return device_for({.compute = {.device = "cuda", .vendor = vendor, .precision = precision}});
  };
  const std::string start = "cuda:0 (Emulated GPU, sm_90, 4 multiprocessors, hand-written kernels";
  const std::string lacks = ") in fp32, as it has no bf16 matmuls";
  EXPECT_EQ(described({}, Precision::fp32), start + ")");
  EXPECT_EQ(described({}, Precision::tf32), start + ", tf32 on tensor cores)");
  EXPECT_EQ(described({.architecture = 75}, Precision::bf16), start + ", built for sm_75" + lacks);
  EXPECT_TRUE(described({.chip = 75, .architecture = 75}, Precision::bf16).ends_with(lacks));
  EXPECT_TRUE(described({}, Precision::bf16, true).ends_with("cuDNN" + lacks));
}

}  // namespace
}  // namespace qflint::test
