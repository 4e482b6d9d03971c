#include <algorithm>
#include <optional>
#include <utility>

#include "core/require.h"
#include "core/text.h"
#include "kernels/cuda/fusion.h"
#include "kernels/cuda/graph.h"
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/staging.h"
#include "kernels/cuda/vendor/vendor.h"
#include "kernels/devices.h"

namespace qflint::kernels {
namespace cuda {
namespace {

/// Non-blocking, so that a host program's work on the default stream never waits for ours.
std::shared_ptr<CUstream_st> create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return {stream, Destroy<cudaStreamDestroy>()};
}

class CudaDevice final : public Device {
 public:
  /// GPU `index` must be current.
  CudaDevice(int index, bool vendor, Precision precision) : index_(index) {
    cudaDeviceProp properties = {};
    check(cudaGetDeviceProperties(&properties, index), "describe the GPU");
    const std::size_t multiprocessors = properties.multiProcessorCount;
    partials_ = allocate(multiprocessors * Gpu::partials_per_multiprocessor * sizeof(float));
    arrivals_ = allocate(multiprocessors * Gpu::arrivals_per_multiprocessor * sizeof(unsigned));
    gpu_.stream = stream_.get();
    gpu_.multiprocessors = properties.multiProcessorCount;
    gpu_.rendezvous = {static_cast<float*>(partials_.get()),
                       static_cast<unsigned*>(arrivals_.get())};
    prepare(Tick{});  // Fails now if the build has no code for this GPU.
    if (vendor) vendor_.emplace(*this, stream_.get());
    if (!vendor && gpu_.architecture >= 80) gpu_.precision = precision;

    const int chip = 10 * properties.major + properties.minor;
    description_ =
        fmt::format("{}, sm_{}, {} multiprocessors, {}", +properties.name, chip, multiprocessors,
                    vendor ? "cuBLAS and cuDNN" : "hand-written kernels");
    if (gpu_.architecture < chip)
      description_ += fmt::format(", built for sm_{}", gpu_.architecture);
    if (gpu_.precision != Precision::fp32) {
      description_ += fmt::format(", {} on tensor cores", kernels::name(precision));
    }
  }

  [[nodiscard]] std::string name() const override { return fmt::format("cuda:{}", index_); }
  [[nodiscard]] std::string description() const override { return description_; }
  [[nodiscard]] bool needs_self_check() const override { return true; }
  [[nodiscard]] bool can_step(const AnyTask& task) const override {
    const auto* own = std::get_if<detail::TaskKernels>(&task);
    return own == nullptr || own->launch != nullptr;
  }
  [[nodiscard]] Precision precision() const override { return gpu_.precision; }

  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) override {
    if (bytes == 0) return nullptr;
    const CurrentGpu current(index_);
    void* pointer = nullptr;
    const cudaError_t status = cudaMalloc(&pointer, bytes);
    if (status == cudaErrorMemoryAllocation) {
      forget_error();
      fail("out of memory on {}: {} were needed, and {} are free", name(),
           format_bytes(static_cast<double>(bytes)),
           format_bytes(static_cast<double>(available_memory())));
    }
    check(status, "allocate memory");
    std::shared_ptr<void> memory(pointer, [stream = stream_](void* block) {
      static_cast<void>(cudaStreamSynchronize(stream.get()));
      static_cast<void>(cudaFree(block));
    });
    check(cudaMemsetAsync(pointer, 0, bytes, stream_.get()), "clear memory");
    return memory;
  }

  [[nodiscard]] std::size_t available_memory() const override {
    const CurrentGpu current(index_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure its memory");
    return free;
  }

  void upload(void* destination, const void* source, std::size_t bytes) override {
    const CurrentGpu current(index_);
    staging_.upload(static_cast<std::byte*>(destination),
                    {static_cast<const std::byte*>(source), bytes});
  }

  void download(void* destination, const void* source, std::size_t bytes) override {
    const CurrentGpu current(index_);
    staging_.download({static_cast<std::byte*>(destination), bytes},
                      static_cast<const std::byte*>(source));
  }

  void synchronize() override {
    const CurrentGpu current(index_);
    check(cudaStreamSynchronize(stream_.get()), "finish its work");
  }

 private:
  std::size_t prepare(const Operation& operation) override {
    const CurrentGpu current(index_);
    Queue queue = Queue::rehearsal(gpu_);
    std::visit([&](const auto& op) { dispatch(queue, op); }, operation);
    return queue.workspace_bytes();
  }

  void execute(std::span<const Operation> operations, std::byte* workspace) override {
    const CurrentGpu current(index_);
    run_all(Queue::performance(gpu_, workspace), operations);
  }

  std::unique_ptr<Recording> capture(std::vector<Operation> operations,
                                     std::shared_ptr<void> workspace) override {
    const CurrentGpu current(index_);
    run_all(Queue::rehearsal(gpu_), operations);  // For the kernels that only fusion uses.
    auto* bytes = static_cast<std::byte*>(workspace.get());
    return capture_graph(index_, stream_.get(), std::move(workspace),
                         [&] { execute(operations, bytes); });
  }

  void run_all(const Queue& fresh, std::span<const Operation> operations) {
    while (!operations.empty()) {
      Queue queue = fresh;
      const std::size_t fused = vendor_ ? 0 : run_fused(queue, operations);
      if (fused == 0) std::visit([&](const auto& op) { dispatch(queue, op); }, operations.front());
      operations = operations.subspan(std::max<std::size_t>(fused, 1));
    }
  }

  template <class Op>
  void dispatch(Queue& queue, const Op& op) {
    if constexpr (requires { vendor_->run(queue, op); }) {
      if (vendor_) {
        const RelaxedCapture relaxed;
        return vendor_->run(queue, op);
      }
    }
    if constexpr (requires { cuda::run(queue, op); }) {
      cuda::run(queue, op);
    } else {
      lacks(Op::name);
    }
  }

  int index_;
  std::string description_;
  std::shared_ptr<CUstream_st> stream_ = create_stream();  // Allocations share it, to wait for it.
  std::shared_ptr<void> partials_;
  std::shared_ptr<void> arrivals_;
  Gpu gpu_;
  std::optional<Vendor> vendor_;
  Staging staging_{stream_.get()};  // Last, since its destructor waits for the stream.
};

int count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  // The runtime gives this one error both for an old driver and for none.
  if (status == cudaErrorInsufficientDriver) {
    fail("there is no NVIDIA driver, or it is too old for CUDA {}", CUDART_VERSION / 1000);
  }
  check(status, "find a GPU");
  return count;
}

}  // namespace
}  // namespace cuda

std::unique_ptr<Device> open_cuda_device(int index, bool vendor, Precision precision) {
  try {
    const int count = cuda::count_gpus();
    if (index >= count) fail("this machine has {} GPU{}", count, count == 1 ? "" : "s");
    const cuda::CurrentGpu current(index);
    return std::make_unique<cuda::CudaDevice>(index, vendor, precision);
  } catch (const Error& error) {
    refuse("cuda:{} cannot be used: {}", index, error.what());
  }
}

bool built_with_cuda() { return true; }

}  // namespace qflint::kernels
