// The counts of tools/cuda-report, so that no change makes one worse unnoticed.
#include <gtest/gtest.h>

#include "cli/train/side_by_side.h"
#include "kernels/devices.h"
#include "workload_counts.h"

namespace qflint::test {
namespace {

struct Most {
  const char* workload;
  int nodes;
  int chain;
  double conflicts;
  double sectors;
};

class CudaWorkload : public testing::TestWithParam<Most> {};
INSTANTIATE_TEST_SUITE_P(Standard, CudaWorkload,
                         testing::Values(Most{"mlp", 6, 6, 0.08, 1.1},
                                         Most{"nature", 19, 14, 0.05, 1.1},
                                         Most{"text", 24, 18, 0.03, 1.1},
                                         Most{"maddpg", 16, 16, 0.06, 1.1},
                                         Most{"sac256", 19, 19, 0.05, 1.1}),
                         [](const auto& test) { return test.param.workload; });

TEST_P(CudaWorkload, KeepsItsCounts) {
  const WorkloadCounts counts = count_workload(GetParam().workload);
  EXPECT_EQ(counts.nodes, GetParam().nodes);
  EXPECT_EQ(counts.chain, GetParam().chain);
  EXPECT_LE(counts.conflicts(), GetParam().conflicts);
  EXPECT_LE(counts.sectors(), GetParam().sectors);
}

TEST(CudaTensorPanels, HaveFewBankConflicts) {
  for (const char* precision : {"precision=tf32", "precision=bf16"}) {
    const WorkloadCounts counts =
        count_workload("her", {precision, "batch_size=40", "network.hidden=[1028, 40]"});
    for (const simt::Launch& launch : counts.launches) {
      if (launch.parameters.find("MatmulList") == std::string::npos) continue;
      EXPECT_LE(launch.traffic.bank_conflicts, 0.01 * launch.traffic.shared_requests) << precision;
    }
  }
}

/// It is here because this program has both the command's code and a GPU.
TEST(CudaSeeds, ShareAGpuAsFarAsItsMemoryGoes) {
  const auto jobs = [](std::size_t bytes) {
    const simt::Configured gpu({.memory_bytes = bytes});
    return cli::default_jobs({}, "cuda:0 (Emulated GPU)");
  };
  EXPECT_EQ(jobs(1'500'000'000), 1);
  EXPECT_EQ(jobs(std::size_t{2} << 30), std::min(2, os::usable_cores()));
}

/// Past the stacks each layer takes a launch, which the networks still share.
TEST(CudaWidth, HasNoCliff) {
  for (const auto& [hidden, nodes] :
       {std::pair{"[255, 257]", 19}, {"[400, 300]", 19}, {"[512, 512]", 31}, {"[1030, 64]", 31}}) {
    const std::string sizes = std::string("hidden=") + hidden;
    EXPECT_LE(count_workload("sac", {"batch_size=8", "actor." + sizes, "critic." + sizes}).nodes,
              nodes)
        << hidden;
  }
}

}  // namespace
}  // namespace qflint::test
