#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/ranks.h"
#include "core/require.h"
#include "core/text.h"
#include "kernels/cuda/branches.h"
#include "kernels/cuda/fusion.h"
#include "kernels/cuda/graph.h"
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/staging.h"
#include "kernels/cuda/vendor/nccl.h"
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

/// Marks this rank as waiting, for the object's lifetime. Queued work may include a collective, and
/// so may never end if another rank has stalled.
struct Waiting {
  explicit Waiting(Ranks* joined) : ranks(joined) {
    if (ranks != nullptr) ranks->set_waiting(true);
  }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() {
    if (ranks != nullptr) ranks->set_waiting(false);
  }

  Ranks* ranks;
};

/// NCCL may deadlock if two communicators are at work on one GPU, as those of a multi-agent team's
/// groups could be. So a device that has joined ranks first waits for any other that launched
/// before it.
void take_turn(const std::shared_ptr<CUstream_st>& stream, Ranks* ranks) {
  static std::weak_ptr<CUstream_st> latest;  // One thread makes all of a rank's collective calls.
  if (ranks == nullptr) return;
  if (const auto other = latest.lock(); other && other != stream) {
    const Waiting waiting(ranks);
    check(cudaStreamSynchronize(other.get()), "finish its work");
  }
  latest = stream;
}

class RecordingInTurn final : public Recording {
 public:
  RecordingInTurn(std::unique_ptr<Recording> graph, std::shared_ptr<CUstream_st> stream,
                  Ranks* ranks)
      : graph_(std::move(graph)), stream_(std::move(stream)), ranks_(ranks) {}

  void launch() override {
    take_turn(stream_, ranks_);
    graph_->launch();
  }
  [[nodiscard]] std::size_t nodes() const override { return graph_->nodes(); }

 private:
  std::unique_ptr<Recording> graph_;
  std::shared_ptr<CUstream_st> stream_;
  Ranks* ranks_;
};

class CudaDevice final : public Device {
 public:
  /// GPU `index` must be current.
  CudaDevice(int index, bool vendor, Precision precision) : index_(index) {
    cudaDeviceProp properties = {};
    check(cudaGetDeviceProperties(&properties, index), "describe the GPU");
    gpu_.multiprocessors = properties.multiProcessorCount;
    gpu_.shared_limit = properties.sharedMemPerBlockOptin;
    add_branch(stream_);
    prepare(Tick{});  // Fails now if the build has no code for this GPU.
    if (vendor) vendor_.emplace(*this, stream_.get());
    if (!vendor && gpu_.architecture >= 80) gpu_.precision = precision;

    const int chip = 10 * properties.major + properties.minor;
    description_ =
        fmt::format("{}, sm_{}, {} multiprocessors, {}", +properties.name, chip,
                    gpu_.multiprocessors, vendor ? "cuBLAS and cuDNN" : "hand-written kernels");
    if (gpu_.architecture < chip)
      description_ += fmt::format(", built for sm_{}", gpu_.architecture);
    if (gpu_.precision != Precision::fp32) {
      description_ += fmt::format(", {} on tensor cores", kernels::name(precision));
    }
  }

  [[nodiscard]] std::string name() const override { return fmt::format("cuda:{}", index_); }
  [[nodiscard]] std::string description() const override { return description_; }
  [[nodiscard]] bool needs_self_check() const override { return true; }
  [[nodiscard]] bool wants_large_batches() const override { return true; }
  [[nodiscard]] bool can_step(const AnyTask& task) const override {
    const auto* own = std::get_if<detail::TaskKernels>(&task);
    return own == nullptr || own->launch != nullptr;
  }
  [[nodiscard]] Precision precision() const override { return gpu_.precision; }

  void join(Ranks& ranks) override {
    const CurrentGpu current(index_);
    take_turn(stream_, &ranks);
    Device::join(ranks);
    nccl_ = open_nccl(ranks);
  }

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
      wait_quietly(stream.get());
      Destroy<cudaFree>()(block);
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
    const Waiting waiting(ranks());
    staging_.upload(static_cast<std::byte*>(destination),
                    {static_cast<const std::byte*>(source), bytes});
  }

  void download(void* destination, const void* source, std::size_t bytes) override {
    const CurrentGpu current(index_);
    const Waiting waiting(ranks());
    staging_.download({static_cast<std::byte*>(destination), bytes},
                      static_cast<const std::byte*>(source));
  }

  void synchronize() override {
    const CurrentGpu current(index_);
    const Waiting waiting(ranks());
    check(cudaStreamSynchronize(stream_.get()), "finish its work");
  }

 private:
  void add_branch(const std::shared_ptr<CUstream_st>& stream) {
    const std::size_t count = gpu_.multiprocessors;
    const auto partials = allocate(count * Gpu::partials_per_multiprocessor * sizeof(float));
    const auto arrivals = allocate(count * Gpu::arrivals_per_multiprocessor * sizeof(unsigned));
    owned_.insert(owned_.end(), {stream, partials, arrivals});
    branches_.push_back(
        {stream.get(),
         {static_cast<float*>(partials.get()), static_cast<unsigned*>(arrivals.get())}});
  }

  std::size_t prepare(const Operation& operation) override {
    const CurrentGpu current(index_);
    return dry_run({&operation, 1});
  }

  std::size_t dry_run(std::span<const Operation> piece) {
    Queue queue = Queue::dry_run(gpu_, branches_[0]);
    run_piece(queue, piece);
    return queue.workspace_bytes();
  }

  void perform(std::span<const Operation> piece, Branch branch, std::byte* workspace) {
    branch.workspace = workspace;
    Queue queue = Queue::live(gpu_, branch);
    run_piece(queue, piece);
  }

  void execute(std::span<const Operation> operations, std::byte* workspace) override {
    const CurrentGpu current(index_);
    take_turn(stream_, ranks());
    for (const Operation& operation : operations) perform({&operation, 1}, branches_[0], workspace);
  }

  std::unique_ptr<Recording> capture(std::vector<Operation> operations,
                                     std::shared_ptr<void> workspace) override {
    const CurrentGpu current(index_);
    take_turn(stream_, ranks());  // No stream can be waited for once the capture has begun.
    std::unique_ptr<Recording> graph = capture_all(operations, std::move(workspace));
    if (ranks() == nullptr) return graph;
    return std::make_unique<RecordingInTurn>(std::move(graph), stream_, ranks());
  }

  /// The vendor's libraries are tied to one stream, and their layers are not fused.
  std::unique_ptr<Recording> capture_all(std::vector<Operation>& operations,
                                         std::shared_ptr<void> workspace) {
    if (!vendor_) return capture_branches(plan_branches(operations), std::move(workspace));
    auto* bytes = static_cast<std::byte*>(workspace.get());
    return capture_graph(index_, stream_.get(), std::move(workspace),
                         [&] { execute(operations, bytes); });
  }

  /// In a capture, waiting for another stream's event makes an edge of the graph. The other streams
  /// serve only for that: the graph is launched on the first.
  std::unique_ptr<Recording> capture_branches(const std::vector<Piece>& pieces,
                                              std::shared_ptr<void> workspace) {
    std::array<std::size_t, most_branches> bytes = {};
    std::vector<Event> ends(pieces.size());
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const Piece& piece = pieces[i];
      while (piece.branch >= std::ssize(branches_)) add_branch(create_stream());
      bytes[piece.branch] = std::max(bytes[piece.branch], dry_run(piece.operations));
      if (piece.is_awaited) ends[i] = create_event();
    }
    const auto workspaces = std::make_shared<std::array<std::shared_ptr<void>, most_branches>>();
    workspaces->front() = std::move(workspace);
    for (int i = 1; i < most_branches; ++i) (*workspaces)[i] = allocate(bytes[i]);

    return capture_graph(index_, stream_.get(), workspaces, [&] {
      for (std::size_t i = 0; i < pieces.size(); ++i) {
        const Piece& piece = pieces[i];
        const Branch& branch = branches_[piece.branch];
        for (const int earlier : piece.waits) {
          check(cudaStreamWaitEvent(branch.stream, ends[earlier].get(), 0), "join two branches");
        }
        perform(piece.operations, branch,
                static_cast<std::byte*>((*workspaces)[piece.branch].get()));
        if (ends[i]) check(cudaEventRecord(ends[i].get(), branch.stream), "record an event");
      }
    });
  }

  void run_piece(Queue& queue, std::span<const Operation> piece) {
    if (piece.size() > 1) run_fused(queue, piece);
    if (piece.size() == 1) std::visit([&](const auto& op) { dispatch(queue, op); }, piece[0]);
  }

  template <class Op>
  void dispatch(Queue& queue, const Op& op) {
    if constexpr (requires { vendor_->run(queue, op); }) {
      if (vendor_) return vendor_->run(queue, op);
    }
    if constexpr (requires { nccl_->run(queue, op); }) {
      if (op.ranks != nullptr) return nccl_->run(queue, op);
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
  std::vector<Branch> branches_;
  std::vector<std::shared_ptr<void>> owned_;  ///< Their streams and memory.
  Gpu gpu_;
  std::optional<Vendor> vendor_;
  std::unique_ptr<Collectives> nccl_;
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

int visible_gpus() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cuda::forget_error();
  return 0;
}

}  // namespace qflint::kernels
