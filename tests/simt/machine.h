// The emulated GPU. Work is queued, and runs only when the host waits for it: the latest that a
// real GPU could run it.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "simt/graph.h"
#include "simt/memory.h"
#include "simt/simt.h"

namespace simt {

/// The streams that have joined a capture share it.
struct Capture {
  cudaStream_t origin;
  cudaStreamCaptureMode mode;
  Graph graph = {};
  std::thread::id thread = std::this_thread::get_id();
  bool invalidated = false;
};

inline thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

struct Stream {
  std::deque<Work> queue;
  std::uint64_t done = 0;  ///< Pieces of work, since the stream was made.
  std::shared_ptr<Capture> capture;
  std::set<int> ends;  ///< In a capture, the nodes that its next one follows.

  [[nodiscard]] std::uint64_t queued() const { return done + queue.size(); }
};

struct Machine {
  Machine();

  /// The null stream is the default one.
  Stream& stream(cudaStream_t handle);

  /// Queues work, or adds it to the stream's capture.
  cudaError_t submit(cudaStream_t handle, Work work);

  /// Runs the first `position` pieces of the stream's work.
  cudaError_t run_until(Stream& stream, std::uint64_t position);
  cudaError_t run_everything();

  /// For a call that a capture forbids: spoils this thread's captures, and unless its mode is
  /// relaxed, any other's that is global. Gives whether there were any.
  bool breaks_capture();

  [[nodiscard]] bool is_pinned(const void* pointer) const;

  std::mutex mutex;
  Settings settings;
  Counts counts;
  Memory memory{Settings().memory_bytes};
  std::map<const std::byte*, std::vector<std::byte>> pinned;
  std::map<cudaStream_t, std::shared_ptr<Stream>> streams;
  std::map<const void*, std::size_t> shared_limits;  ///< Of kernels that opted in.
  int current_gpu = 0;
  std::set<int> contexts;
  std::uint64_t kernels_run = 0;
  std::uint64_t graphs_run = 0;
  int longest_chain = 0;
  std::vector<Launch> launches;
  const char* fault = nullptr;  ///< Sticky, as on a GPU.
};

/// The machine, locked for as long as this lives.
class Locked {
 public:
  Locked();
  Machine* operator->() const { return &machine_; }
  Machine& operator*() const { return machine_; }

 private:
  Machine& machine_;
  std::lock_guard<std::mutex> lock_;
};

}  // namespace simt
