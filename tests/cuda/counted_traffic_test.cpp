#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include "simt/planted_traffic.h"
#include "simt/simt.h"

namespace simt {
namespace {

Traffic traffic_of(void (*kernel)(float*, int), int stride, unsigned blocks = 1) {
  const Configured watched({.watched_blocks = 2});
  void* data = nullptr;
  EXPECT_EQ(cudaMalloc(&data, 4096), cudaSuccess);
  const cudaLaunchConfig_t config = {blocks, 32, 4096, nullptr, nullptr, 0};
  EXPECT_EQ(cudaLaunchKernelEx(&config, kernel, static_cast<float*>(data), stride), cudaSuccess);
  EXPECT_EQ(cudaStreamSynchronize(nullptr), cudaSuccess);
  cudaFree(data);
  return take_launches().at(0).traffic;
}

TEST(CudaTraffic, WordsOfOneBankConflictUnlessTheyAreOneWord) {
  for (const auto& [stride, conflicts] : {std::pair{0, 0}, {1, 0}, {2, 1}, {3, 0}, {32, 31}}) {
    const Traffic traffic = traffic_of(read_shared_floats, stride);
    EXPECT_EQ(traffic.shared_requests, 1);
    EXPECT_EQ(traffic.bank_conflicts, conflicts) << stride;
  }
}

TEST(CudaTraffic, QuadsAreServedEightLanesAtATime) {
  for (const auto& [stride, conflicts] : {std::pair{1, 0}, {2, 4}, {5, 0}, {8, 28}}) {
    const Traffic traffic = traffic_of(read_shared_quads, stride);
    EXPECT_EQ(traffic.shared_requests, 4);
    EXPECT_EQ(traffic.bank_conflicts, conflicts) << stride;
  }
}

TEST(CudaTraffic, AStrideWastesSectors) {
  for (const auto& [stride, sectors] : {std::pair{1, 4}, {2, 8}, {16, 32}}) {
    const Traffic traffic = traffic_of(read_global_floats, stride);
    EXPECT_EQ(traffic.sectors_needed, 4);
    EXPECT_EQ(traffic.sectors_read, sectors) << stride;
  }
}

TEST(CudaTraffic, WatchedBlocksStandForThemAll) {
  EXPECT_EQ(traffic_of(read_global_floats, 1, 10).sectors_read, 40);
}

}  // namespace
}  // namespace simt
