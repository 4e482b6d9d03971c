// Bugs that would pass unnoticed in a careless emulator, each beside the version that is right.
#include <gtest/gtest.h>
#include <mma.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/cuda/async_copy.h"
#include "kernels/cuda/graph.h"
#include "kernels/cuda/reduce.h"
#include "qflint/error.hpp"
#include "simt/simt.h"

namespace qflint::kernels::cuda {
namespace {

constexpr int size = 64;

struct Line {
  float values[size];
};

/// `size` floats on the device and `size` pinned ones, straight from the runtime.
class Simt : public testing::Test {
 protected:
  Simt() {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    check(cudaMalloc(reinterpret_cast<void**>(&device), sizeof(Line)), "allocate");
    check(cudaMallocHost(reinterpret_cast<void**>(&pinned), sizeof(Line)), "pin");
  }
  ~Simt() override {
    cudaStreamDestroy(stream);
    cudaFree(device);
    cudaFreeHost(pinned);
  }

  cudaError_t launch(void (*kernel)(float*), const Grid& grid = {.threads = size}) {
    const cudaLaunchConfig_t config = {grid.blocks, grid.threads, grid.shared_bytes,
                                       stream,      nullptr,      0};
    return cudaLaunchKernelEx(&config, kernel, device);
  }

  void upload() {
    check(cudaMemcpyAsync(device, pinned, sizeof(Line), cudaMemcpyHostToDevice, stream), "copy");
  }

  std::vector<float> download() {
    check(cudaMemcpyAsync(pinned, device, sizeof(Line), cudaMemcpyDeviceToHost, stream), "copy");
    check(cudaStreamSynchronize(stream), "finish");
    return {pinned, pinned + size};
  }

  std::vector<float> run(void (*kernel)(float*), const Grid& grid = {.threads = size}) {
    check(launch(kernel, grid), "launch");
    return download();
  }

  std::string fault_of(void (*kernel)(float*), const Grid& grid = {.threads = size}) {
    const simt::Configured until_the_fault_is_read({});
    check(launch(kernel, grid), "launch");
    const cudaError_t status = cudaStreamSynchronize(stream);
    return status == cudaSuccess ? "" : cudaGetErrorString(status);
  }

  /// Of 50 thread orders, how many give `expected`.
  int orders_that_give(const std::vector<float>& expected, void (*kernel)(float*)) {
    int right = 0;
    for (std::uint64_t seed = 0; seed < 50; ++seed) {
      const simt::Configured order({.seed = seed});
      right += run(kernel) == expected ? 1 : 0;
    }
    return right;
  }

  cudaStream_t stream = nullptr;
  float* device = nullptr;
  float* pinned = nullptr;
};

/// Each thread reads what its neighbour in the same warp wrote.
template <bool barrier>
__global__ void swap_neighbours(float* result) {
  float* values = shared<Line>().values;
  values[threadIdx.x] = static_cast<float>(threadIdx.x ^ 1);
  if constexpr (barrier) __syncthreads();
  result[threadIdx.x] = values[threadIdx.x ^ 1];
}

std::vector<float> counting() {
  std::vector<float> values(size);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

TEST_F(Simt, ABarrierWorksInEveryOrder) {
  EXPECT_EQ(orders_that_give(counting(), swap_neighbours<true>), 50);
}

TEST_F(Simt, ShufflesWorkInEveryOrder) {
  const auto sum = [](float* result) {
    result[threadIdx.x] = block_reduce(static_cast<float>(threadIdx.x), Sum());
  };
  EXPECT_EQ(orders_that_give(std::vector<float>(size, 63.0F * 32), sum), 50);
}

#ifdef SIMT_TSAN
TEST_F(Simt, TsanCatchesAMissingBarrier) { EXPECT_DEATH(run(swap_neighbours<false>), "data race"); }

TEST_F(Simt, TsanCatchesTwoWritersOfOneValue) {
  EXPECT_DEATH(run([](float* result) { *result = 1; }), "data race");
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_options() {
  return "halt_on_error=1";
}
#else
TEST_F(Simt, CatchesAMissingBarrierInEveryOrder) {
  EXPECT_EQ(orders_that_give(counting(), swap_neighbours<false>), 0);
}
#endif

TEST_F(Simt, TheSeedChoosesTheOrderOfBlocks) {
  const auto last_block = [&](std::uint64_t seed) {
    const simt::Configured order({.seed = seed});
    const auto kernel = [](float* result) { *result = static_cast<float>(blockIdx.x); };
    return run(kernel, {.blocks = 1000, .threads = 1})[0];
  };
  EXPECT_EQ(last_block(1), last_block(1));
  EXPECT_NE(last_block(1), last_block(2));
}

TEST_F(Simt, CatchesABlockThatCountsOnTheOneBefore) {
  const auto kernel = [](float* result) {
    result[blockIdx.x] = blockIdx.x == 0 ? 0 : result[blockIdx.x - 1] + 1;
  };
  EXPECT_NE(run(kernel, {.blocks = size, .threads = 1}), counting());
}

/// Reverses the line. `copied` is for a thread's own copy, and `met` for the others'.
template <bool copied, bool met>
__global__ void reverse_through_a_copy(float* result) {
  float* values = shared<Line>().values;
  copy_async<1>(values + threadIdx.x, result + threadIdx.x, true);
  if constexpr (copied) wait_for_copies();
  if constexpr (met) __syncthreads();
  const float value = values[size - 1 - threadIdx.x];
  wait_for_copies();
  __syncthreads();
  result[threadIdx.x] = value;
}

TEST_F(Simt, AnAsynchronousCopyArrivesOnlyWithItsWait) {
  const auto reverses = [&](void (*kernel)(float*)) {
    std::ranges::reverse_copy(counting(), pinned);
    upload();
    return run(kernel) == counting();
  };
  EXPECT_TRUE(reverses(reverse_through_a_copy<true, true>));
#ifndef SIMT_TSAN
  EXPECT_FALSE(reverses(reverse_through_a_copy<false, true>));
  EXPECT_FALSE(reverses(reverse_through_a_copy<true, false>));
#endif
  const auto misaligned = [](float* from) { copy_async<4>(shared<Line>().values, from + 1, true); };
  const auto forgotten = [](float* from) { copy_async<1>(shared<Line>().values, from, true); };
  EXPECT_TRUE(fault_of(misaligned, {.threads = 1}).ends_with("not aligned to its size"));
  EXPECT_TRUE(fault_of(forgotten, {.threads = 1}).ends_with("on its way"));
}

TEST_F(Simt, CatchesABranchThatCountsOnAnother) {
  cudaStream_t side = nullptr;
  check(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking), "create a stream");
  const Owned<cudaStream_t, cudaStreamDestroy> owner(side);
  const Event event = create_event();
  const auto follow = [&](cudaStream_t later, cudaStream_t earlier) {
    check(cudaEventRecord(event.get(), earlier), "record");
    check(cudaStreamWaitEvent(later, event.get(), 0), "wait");
  };
  /// Of ten launches, how many leave the side's bytes last.
  const auto in_order = [&](bool waits, bool rejoins) {
    const auto graph = capture_graph(0, stream, nullptr, [&] {
      follow(side, stream);
      cudaMemsetAsync(device, 0xFF, 4, stream);
      if (waits) follow(side, stream);
      cudaMemsetAsync(device, 0, 4, side);
      if (rejoins) follow(stream, side);
    });
    int count = 0;
    for (int i = 0; i < 10; ++i) {
      graph->launch();
      count += download()[0] == 0 ? 1 : 0;
    }
    return count;
  };
  EXPECT_EQ(in_order(true, true), 10);
  EXPECT_EQ(simt::longest_chain(), 2);
  EXPECT_LE(in_order(false, true), 5);
  EXPECT_EQ(simt::longest_chain(), 1);
  EXPECT_THROW(in_order(true, false), Error);
}

TEST_F(Simt, FreshMemoryIsNan) {
  EXPECT_TRUE(std::isnan(download()[0]));
  EXPECT_EQ(run(swap_neighbours<true>), counting());
  EXPECT_TRUE(std::isnan(
      run([](float* result) { *result = shared<Line>().values[0]; }, {.threads = 1})[0]));
  EXPECT_TRUE(std::isnan(run([](float* result) { result[1] = *dynamic_shared<float>(); },
                             {.threads = 1, .shared_bytes = 4})[1]));
}

TEST_F(Simt, TheHostCannotTouchDeviceMemory) {
  download();
  EXPECT_DEATH(*static_cast<volatile float*>(device) = 1, "");
}

TEST_F(Simt, CatchesDivergentBarriersAndShuffles) {
  const auto some_leave = [](float* /*result*/) {
    if (threadIdx.x > 0) __syncthreads();
  };
  const auto two_barriers = [](float* /*result*/) {
    if (threadIdx.x == 0) __syncthreads();
    if (threadIdx.x != 0) __syncthreads();
  };
  const auto some_shuffle = [](float* /*result*/) {
    if (threadIdx.x != 5) warp_reduce(1, Sum());
  };
  EXPECT_TRUE(fault_of(some_leave).ends_with("others never reach"));
  EXPECT_TRUE(fault_of(two_barriers).ends_with("different barriers"));
  EXPECT_TRUE(fault_of(some_shuffle).ends_with("others never reach"));
  EXPECT_TRUE(fault_of(some_shuffle, {.threads = 20}).ends_with("whole warp"));
  EXPECT_EQ(fault_of(swap_neighbours<true>), "");
}

enum class Slip { none, start, pitch, rounding, one_lane_differs, one_lane_leaves, no_fill };

/// m m^T, where m is 16 x 8 and m[i][k] = i + k.
template <Slip slip>
__global__ void multiply_fragments(float* result) {
  using namespace nvcuda::wmma;
  struct Matrices {
    float m[17 * 12];
    alignas(32) float matmul[16 * 16];
  };
  auto& [m, matmul] = shared<Matrices>();
  for (int i = thread_index(); i < 17 * 12; i += warp_size) {
    const int whole = i / 12 + i % 12;
    m[i] = static_cast<float>(whole) + (slip == Slip::rounding ? 0x1p-12F : 0);
  }
  __syncthreads();
  if (slip == Slip::one_lane_leaves && thread_index() == 7) return;

  fragment<matrix_a, 16, 16, 8, precision::tf32, row_major> a;
  fragment<matrix_b, 16, 16, 8, precision::tf32, col_major> b;
  fragment<accumulator, 16, 16, 8, float> sums;
  if (slip != Slip::no_fill) fill_fragment(sums, 0);
  load_matrix_sync(a, m + (slip == Slip::start ? 4 : 0), slip == Slip::pitch ? 10 : 12);
  load_matrix_sync(b, m + (slip == Slip::one_lane_differs && thread_index() == 7 ? 8 : 0), 12);
  mma_sync(sums, a, b, sums);
  store_matrix_sync(matmul, sums, 16, mem_row_major);
  __syncthreads();
  result[thread_index()] = matmul[3 * 16 + thread_index()];
}

TEST_F(Simt, TensorCoresMultiplyAndKeepTheirRules) {
  const Grid warp = {.threads = warp_size};
  const std::vector<float> got = run(multiply_fragments<Slip::none>, warp);
  for (int i = 0; i < warp_size; ++i) {
    const int row = 3 + i / 16;
    const int column = i % 16;
    EXPECT_EQ(got[i], 8 * row * column + 28 * (row + column) + 140) << i;
  }
  EXPECT_TRUE(fault_of(multiply_fragments<Slip::start>, warp).ends_with("32 bytes"));
  EXPECT_TRUE(fault_of(multiply_fragments<Slip::pitch>, warp).ends_with("16 bytes"));
  EXPECT_TRUE(fault_of(multiply_fragments<Slip::rounding>, warp).ends_with("TF32"));
  EXPECT_TRUE(fault_of(multiply_fragments<Slip::one_lane_differs>, warp).ends_with("wmma call"));
  EXPECT_TRUE(fault_of(multiply_fragments<Slip::one_lane_leaves>, warp).ends_with("never reach"));
  EXPECT_TRUE(fault_of(multiply_fragments<Slip::no_fill>, warp).ends_with("never filled"));
}

TEST_F(Simt, CatchesAMisalignedVectorLoad) {
  const auto misread = [](float* result) { *result = read_quad(result + 2).at[0]; };
  EXPECT_TRUE(fault_of(misread, {.threads = 1}).ends_with("not aligned to its size"));
}

TEST_F(Simt, KeepsTheLaunchLimits) {
  void (*kernel)(float*) = [](float* /*result*/) {};
  for (const Grid& grid : {Grid{.blocks = 0}, Grid{.blocks = dim3(1, 65536)},
                           Grid{.blocks = dim3(1, 1, 65536)}, Grid{.threads = dim3(33, 32)}}) {
    EXPECT_EQ(launch(kernel, grid), cudaErrorInvalidConfiguration);
  }
  constexpr int bytes = 49 << 10;
  EXPECT_EQ(launch(kernel, {.shared_bytes = bytes}), cudaErrorInvalidValue);
  check(cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel),
                             cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "opt in");
  EXPECT_EQ(launch(kernel, {.shared_bytes = bytes}), cudaSuccess);
  EXPECT_TRUE(fault_of(swap_neighbours<true>, {.threads = size, .shared_bytes = 48 << 10})
                  .ends_with("too much shared memory"));
}

TEST_F(Simt, APinnedBufferReusedTooEarlyGivesWrongData) {
  pinned[0] = 1;
  upload();
  pinned[0] = 2;
  EXPECT_EQ(download()[0], 2);

  cudaEvent_t copied = nullptr;
  check(cudaEventCreateWithFlags(&copied, cudaEventDisableTiming), "create an event");
  const Owned<cudaEvent_t, cudaEventDestroy> owner(copied);
  pinned[0] = 1;
  upload();
  check(cudaEventRecord(copied, stream), "record");
  check(cudaEventSynchronize(copied), "wait");
  pinned[0] = 2;
  EXPECT_EQ(download()[0], 1);
}

TEST_F(Simt, RefusesACopyPastTheEnd) {
  EXPECT_EQ(cudaMemcpyAsync(device + 1, pinned, sizeof(Line), cudaMemcpyHostToDevice, stream),
            cudaErrorInvalidValue);
}

TEST_F(Simt, ACaptureRunsNothingAndFreezesArguments) {
  void (*add)(float*, float) = [](float* sum, float amount) { *sum += amount; };
  const cudaLaunchConfig_t config = {1, 1, 0, stream, nullptr, 0};
  pinned[0] = 0;
  upload();
  float amount = 1;
  const auto graph = capture_graph(
      0, stream, nullptr, [&] { check(cudaLaunchKernelEx(&config, add, device, amount), "add"); });
  amount = 100;
  graph->launch();
  graph->launch();
  EXPECT_EQ(download()[0], 2);
}

TEST_F(Simt, ACaptureFailsOnAllocationWaitingOrTheDefaultStream) {
  void* memory = nullptr;
  const auto capture = [&](const std::function<void()>& work) {
    return capture_graph(0, stream, nullptr, work);
  };
  EXPECT_THROW(capture([&] { cudaMalloc(&memory, 4); }), Error);
  EXPECT_THROW(capture([&] { cudaStreamSynchronize(stream); }), Error);
  EXPECT_THROW(capture([&] { cudaMemsetAsync(device, 0, 4, nullptr); }), Error);
  EXPECT_THROW(capture([&] { throw Error("from inside"); }), Error);
  EXPECT_EQ(capture([&] { cudaMemsetAsync(device, 0, 4, stream); })->nodes(), 1);
}

#ifdef SIMT_ASAN
TEST_F(Simt, AsanCatchesAStepPastGlobalOrSharedMemory) {
  EXPECT_DEATH(run([](float* result) { result[threadIdx.x + 1] = 0; }), "AddressSanitizer");
  EXPECT_DEATH(run([](float* /*result*/) { dynamic_shared<float>()[threadIdx.x + 1] = 0; },
                   {.threads = size, .shared_bytes = sizeof(Line)}),
               "AddressSanitizer");
}
#endif

#ifdef SIMT_UBSAN
TEST_F(Simt, UbsanCatchesAMisalignedVector) {
  EXPECT_DEATH(run([](float* result) { *quads(result + 1) = {}; }), "misaligned");
}
#endif

}  // namespace
}  // namespace qflint::kernels::cuda
