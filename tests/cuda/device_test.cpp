#include <cuda_runtime.h>

#include <algorithm>
#include <numeric>
#include <thread>
#include <vector>

#include "gpu.h"
#include "kernels/buffer.h"
#include "kernels/cuda/graph.h"

namespace qflint::test {
namespace {

using kernels::Buffer;
using CudaDevice = GpuTest;

TEST_F(CudaDevice, CopiesMoreThanItsStagingHolds) {
  std::vector<std::int32_t> values(2'500'003);
  std::iota(values.begin(), values.end(), 1);
  Buffer<std::int32_t> buffer(*device, values.size());
  buffer.upload(values);
  EXPECT_TRUE(buffer.to_vector() == values);
}

TEST_F(CudaDevice, SmallUploadsSurviveGoingRoundTheStaging) {
  constexpr std::size_t pieces = 2000;
  std::vector<std::int32_t> piece(1201);
  Buffer<std::int32_t> buffer(*device, pieces * piece.size());
  std::vector<std::int32_t> expected;
  for (std::size_t i = 0; i < pieces; ++i) {
    std::ranges::fill(piece, i);
    device->upload(buffer.data() + expected.size(), piece.data(), piece.size() * sizeof(piece[0]));
    expected.insert(expected.end(), piece.begin(), piece.end());
  }
  EXPECT_TRUE(buffer.to_vector() == expected);
}

TEST_F(CudaDevice, MemoryOutlivesTheWorkQueuedOnIt) {
  const Buffer<float> target(*device, 1);
  {
    Buffer<float> online(*device, 1);
    online.set(7);
    device->run(kernels::UpdateTarget{target.data(), online.data(), 1, 1});
  }
  const Buffer<float> reuse(*device, 1);
  EXPECT_EQ(target.get(), 7);
}

TEST_F(CudaDevice, RunningOutOfMemoryGivesTheSizeAndIsSurvived) {
  const std::string message = error_of([&] { Buffer<std::byte>(*device, 7'060'000'000'000); });
  EXPECT_TRUE(message.starts_with("out of memory on cuda:0: 7.06 TB were needed")) << message;
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_EQ(Buffer<float>(*device, 1).get(), 0);
}

TEST_F(CudaDevice, CapturesAgainIfACaptureIsSpoilt) {
  using kernels::cuda::check;
  const Buffer<std::uint8_t> byte(*device, 1);
  device->synchronize();
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  const kernels::cuda::Owned<cudaStream_t, cudaStreamDestroy> owner(stream);

  int spoilers = 0;
  int attempts = 0;
  const auto capture = [&](std::size_t bytes) {
    attempts = 0;
    return kernels::cuda::capture_graph(0, stream, nullptr, [&] {
      if (attempts++ < spoilers) static_cast<void>(cudaStreamSynchronize(stream));
      if (bytes == 0) throw Error("of no passing kind");
      check(cudaMemsetAsync(byte.data(), 7, bytes, stream), "fill");
    });
  };
  EXPECT_EQ(error_of([&] { capture(0); }), "of no passing kind");
  EXPECT_EQ(attempts, 1);
  spoilers = 1000;
  EXPECT_TRUE(error_of([&] { capture(1); }).starts_with("CUDA could not capture a graph: 5 times"));
  spoilers = 2;
  capture(1)->launch();
  EXPECT_EQ(byte.get(), 7);
}

/// PyTorch captures in that mode.
TEST_F(CudaDevice, LeavesAnotherThreadsGlobalCaptureWhole) {
  using kernels::cuda::check;
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  const kernels::cuda::Owned<cudaStream_t, cudaStreamDestroy> owner(stream);
  const auto status_after = [&](const std::function<void()>& work) {
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "begin a capture");
    std::thread(work).join();
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream, &graph);
    if (graph != nullptr) cudaGraphDestroy(graph);
    kernels::cuda::forget_error();
    return status;
  };
  const auto allocate_carelessly = [] {
    void* memory = nullptr;
    cudaMalloc(&memory, 4);
  };
  const auto use_a_device = [] {
    const auto own = kernels::open_cuda_device(0, false);
    const Buffer<std::uint64_t> counter(*own, 1);
    own->record([&] { own->run(kernels::Tick{counter.data()}); })->launch();
    EXPECT_EQ(counter.get(), 1);
  };
  EXPECT_EQ(status_after(allocate_carelessly), cudaErrorStreamCaptureInvalidated);
  EXPECT_EQ(status_after(use_a_device), cudaSuccess);
}

TEST_F(CudaDevice, RefusesMorePixelsThanAMatmulCanCount) {
  kernels::ConvolutionForward op = {};
  op.layer.shape = {1, 256, 256, 1, 1, 1, 1, 1, 1, 0, 0, 256, 256};
  op.images = 1 << 15;
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "at most 2^30", error_of([&] { device->run(op); }));
}

TEST_F(CudaDevice, RefusesAGpuThatIsNotThere) {
  const std::string message = error_of([] { kernels::open_cuda_device(99, false); });
  EXPECT_TRUE(message.starts_with("cuda:99 cannot be used: this machine has")) << message;
}

TEST_F(CudaDevice, GathersFromBeyondFourGigabytes) {
  constexpr int frame_bytes = 1 << 16;
  constexpr int slot = 70'000;
  constexpr int slots = slot + 2;
  std::vector<std::byte> frames(frame_bytes, std::byte{1});
  frames.resize(2 * frames.size(), std::byte{2});
  Buffer<std::byte> stored(*device, frames.size());
  stored.upload(frames);
  // Only the two frames that are read exist, where a replay of 4.6 GB would have them.
  const std::uintptr_t start =
      reinterpret_cast<std::uintptr_t>(stored.data()) - std::uintptr_t{slot} * frame_bytes;

  const Buffer<std::uint32_t> actions(*device, slots);
  const Buffer<float> rewards(*device, slots);
  const Buffer<std::uint8_t> terminated(*device, slots);
  const Buffer<kernels::SlotInfo> info(*device, slots);
  const kernels::SlotInfo usable = {.ticket = 1, .age = 0, .ahead = 1};
  device->upload(info.data() + slot, &usable, sizeof(usable));
  Buffer<std::int32_t> chosen(*device, 1);
  chosen.set(slot);

  const kernels::ReplayView replay = {
      .ring_size = slots,
      .frame_bytes = frame_bytes,
      .action_size = 1,
      .agents = 1,
      .mask_size = 0,
      .observations = reinterpret_cast<const std::byte*>(start),  // NOLINT(performance-*)
      .actions = actions.data(),
      .rewards = rewards.data(),
      .terminated = terminated.data(),
      .masks = nullptr,
      .info = info.data(),
      .oldest = nullptr};
  const Buffer<std::byte> batch(*device, frames.size());
  const Buffer<std::uint32_t> words(*device, 2);
  const Buffer<float> floats(*device, 2);
  device->run(kernels::Gather{.selection = {replay, chosen.data(), 1, 1},
                              .stack = 1,
                              .gamma = 1,
                              .observations = batch.data(),
                              .next_observations = batch.data() + frame_bytes,
                              .actions = words.data(),
                              .returns = floats.data(),
                              .discounts = floats.data() + 1,
                              .next_masks = nullptr,
                              .tickets = words.data() + 1});
  EXPECT_TRUE(batch.to_vector() == frames);
}

}  // namespace
}  // namespace qflint::test
