#include "kernels/cuda/graph.h"

#include <utility>

#include "core/require.h"

namespace qflint::kernels::cuda {
namespace {

using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;

/// However its scope is left, the stream stops capturing. Thread-local mode leaves the program's
/// other threads free to allocate and wait meanwhile.
class Capture {
 public:
  explicit Capture(cudaStream_t stream) : stream_(stream) {
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "begin a capture");
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() {
    cudaGraph_t graph = nullptr;
    if (stream_ != nullptr && cudaStreamEndCapture(stream_, &graph) != cudaSuccess) forget_error();
    const Graph abandoned(graph);
  }

  [[nodiscard]] bool is_spoilt() const {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    return cudaStreamIsCapturing(stream_, &status) == cudaSuccess &&
           status == cudaStreamCaptureStatusInvalidated;
  }

  /// Returns null if the capture was invalidated.
  Graph finish() {
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(std::exchange(stream_, nullptr), &graph);
    if (status == cudaErrorStreamCaptureInvalidated) {
      forget_error();
      return {};
    }
    check(status, "capture a graph");
    return Graph(graph);
  }

 private:
  cudaStream_t stream_;
};

/// In any mode, a capture is invalidated if another thread waits for the whole GPU meanwhile, as
/// destroying a cuBLAS handle does. Capturing runs nothing, so it can simply be retried. No other
/// error is retried, since none would go away by itself.
Graph capture_patiently(cudaStream_t stream, const std::function<void()>& work) {
  constexpr int most_attempts = 5;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    Capture capture(stream);
    try {
      work();
    } catch (const Error&) {
      if (!capture.is_spoilt()) throw;
    }
    if (Graph graph = capture.finish()) return graph;
  }
  fail("CUDA could not capture a graph: {} times, something waited for the GPU meanwhile",
       most_attempts);
}

class GraphRecording final : public Recording {
 public:
  GraphRecording(int index, cudaStream_t stream, const Graph& graph,
                 std::shared_ptr<void> workspace)
      : index_(index), stream_(stream), workspace_(std::move(workspace)) {
    check(cudaGraphGetNodes(graph.get(), nullptr, &nodes_), "count a graph's nodes");
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiateWithFlags(&executable, graph.get(), 0), "instantiate a graph");
    executable_.reset(executable);
    check(cudaGraphUpload(executable, stream), "upload a graph");  // Or the first launch would.
  }
  GraphRecording(const GraphRecording&) = delete;
  GraphRecording& operator=(const GraphRecording&) = delete;
  ~GraphRecording() override { wait_quietly(stream_); }

  void launch() override {
    const CurrentGpu current(index_);
    check(cudaGraphLaunch(executable_.get(), stream_), "launch a graph");
  }

  [[nodiscard]] std::size_t nodes() const override { return nodes_; }

 private:
  int index_;
  cudaStream_t stream_;
  std::shared_ptr<void> workspace_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
  std::size_t nodes_ = 0;
};

}  // namespace

std::unique_ptr<Recording> capture_graph(int index, cudaStream_t stream,
                                         std::shared_ptr<void> workspace,
                                         const std::function<void()>& work) {
  return std::make_unique<GraphRecording>(index, stream, capture_patiently(stream, work),
                                          std::move(workspace));
}

}  // namespace qflint::kernels::cuda
