// The functions of cuda_runtime_api.h that the back end calls.
#include <cstdio>
#include <cstring>
#include <utility>

#include "simt/grid.h"
#include "simt/machine.h"

using simt::Locked;

namespace {
thread_local cudaError_t last_error = cudaSuccess;  // Only cudaMalloc sets it.
}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
struct CUevent_st {
  std::shared_ptr<simt::Stream> stream;
  std::uint64_t position = 0;
  std::shared_ptr<simt::Capture> capture = {};  ///< If it was recorded in one, after these nodes.
  std::set<int> ends = {};
};
struct CUgraph_st {
  simt::Graph nodes;
};
struct CUgraphExec_st {
  std::shared_ptr<const simt::Graph> nodes;
};

const char* cudaGetErrorString(cudaError_t error) {
  const char* fault = Locked()->fault;
  return error == cudaErrorLaunchFailure && fault != nullptr ? fault : "the emulator refused";
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

// The device

cudaError_t cudaGetDeviceCount(int* count) {
  *count = Locked()->settings.gpus;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* index) {
  *index = Locked()->current_gpu;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int index) {
  const Locked machine;
  if (index < 0 || index >= machine->settings.gpus) return cudaErrorInvalidDevice;
  machine->current_gpu = index;
  machine->contexts.insert(index);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int index) {
  *properties = {};
  std::snprintf(properties->name, sizeof(properties->name), "Emulated GPU");
  properties->sharedMemPerBlockOptin = Locked()->settings.shared_bytes;
  properties->major = Locked()->settings.chip / 10;
  properties->minor = Locked()->settings.chip % 10;
  properties->multiProcessorCount = Locked()->settings.multiprocessors;
  return index < Locked()->settings.gpus ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  *attributes = {};
  attributes->ptxVersion = Locked()->settings.architecture;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  const Locked machine;
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize ||
      std::cmp_greater(value, machine->settings.shared_bytes)) {
    return cudaErrorInvalidValue;
  }
  machine->shared_limits[kernel] = std::max<std::size_t>(value, simt::default_shared_limit);
  return cudaSuccess;
}

// Memory

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const Locked machine;
  *total = machine->settings.memory_bytes;
  *free = *total - std::min(*total, machine->memory.used());
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  const Locked machine;
  if (machine->breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  ++machine->counts.allocations;
  *pointer = bytes <= free ? machine->memory.allocate(bytes) : nullptr;
  if (*pointer != nullptr) return cudaSuccess;
  last_error = cudaErrorMemoryAllocation;
  return last_error;
}

/// It does not wait for queued work, since CUDA says only that it may.
cudaError_t cudaFree(void* pointer) {
  const Locked machine;
  if (machine->breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  return pointer == nullptr || machine->memory.free(pointer) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMallocHost(void** pointer, std::size_t bytes) {
  const Locked machine;
  if (machine->breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  ++machine->counts.allocations;
  std::vector<std::byte> block(bytes);
  *pointer = block.data();
  machine->pinned.emplace(static_cast<std::byte*>(*pointer), std::move(block));
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* pointer) {
  const Locked machine;
  if (machine->breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  return machine->pinned.erase(static_cast<std::byte*>(pointer)) == 1 ? cudaSuccess
                                                                      : cudaErrorInvalidValue;
}

cudaError_t cudaMemsetAsync(void* pointer, int value, std::size_t bytes, cudaStream_t stream) {
  const Locked machine;
  if (!machine->memory.holds(pointer, bytes)) return cudaErrorInvalidValue;
  return machine->submit(stream, [=] { std::memset(pointer, value, bytes); });
}

/// The host's side must be pinned: a copy from pageable memory may wait for the stream.
cudaError_t cudaMemcpyAsync(void* destination, const void* source, std::size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  const Locked machine;
  const auto valid = [&](const void* pointer, bool on_host) {
    return on_host ? machine->is_pinned(pointer) : machine->memory.holds(pointer, bytes);
  };
  if (!valid(source, kind == cudaMemcpyHostToDevice) ||
      !valid(destination, kind == cudaMemcpyDeviceToHost)) {
    return cudaErrorInvalidValue;
  }
  ++(kind == cudaMemcpyHostToDevice ? machine->counts.uploads : machine->counts.downloads);
  return machine->submit(stream, [=] { std::memcpy(destination, source, bytes); });
}

// Streams and events

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  auto state = std::make_shared<simt::Stream>();
  *stream = reinterpret_cast<cudaStream_t>(state.get());
  Locked()->streams.emplace(*stream, std::move(state));
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const Locked machine;
  simt::Stream& state = machine->stream(stream);
  const cudaError_t status = machine->run_until(state, state.queued());
  machine->streams.erase(stream);
  return status;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const Locked machine;
  if (machine->breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  ++machine->counts.synchronisations;
  simt::Stream& state = machine->stream(stream);
  return machine->run_until(state, state.queued());
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st();
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const Locked machine;
  const simt::Stream& state = machine->stream(stream);
  if (state.capture && state.capture->invalidated) return cudaErrorStreamCaptureInvalidated;
  *event = {machine->streams.at(stream), state.queued(), state.capture, state.ends};
  return cudaSuccess;
}

/// Only for the events of a capture, which the stream then joins.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const Locked machine;
  simt::Stream& state = machine->stream(stream);
  if (!event->capture) return cudaErrorStreamCaptureIsolation;
  if (machine->stream(event->capture->origin).capture != event->capture) {
    return cudaErrorCapturedEvent;
  }
  if (state.capture && state.capture != event->capture) return cudaErrorStreamCaptureMerge;
  state.capture = event->capture;
  state.ends.insert(event->ends.begin(), event->ends.end());
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const Locked machine;
  if (machine->breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  if (!event->stream || event->stream->done >= event->position) return cudaSuccess;
  ++machine->counts.synchronisations;
  return machine->run_until(*event->stream, event->position);
}

// Graphs

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  const Locked machine;
  if (stream == nullptr) return cudaErrorStreamCaptureUnsupported;
  if (machine->stream(stream).capture) return cudaErrorIllegalState;
  machine->stream(stream).capture = std::make_shared<simt::Capture>(simt::Capture{stream, mode});
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  const Locked machine;
  const simt::Capture* capture = machine->stream(stream).capture.get();
  *status = capture == nullptr     ? cudaStreamCaptureStatusNone
            : capture->invalidated ? cudaStreamCaptureStatusInvalidated
                                   : cudaStreamCaptureStatusActive;
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, simt::capture_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const Locked machine;
  const std::shared_ptr<simt::Capture> capture = machine->stream(stream).capture;
  *graph = nullptr;
  if (!capture) return cudaErrorIllegalState;
  if (capture->origin != stream) return cudaErrorStreamCaptureUnmatched;
  const bool joined = capture->graph.ends_in(machine->stream(stream).ends);
  for (const auto& [handle, each] : machine->streams) {
    if (each->capture != capture) continue;
    each->capture.reset();
    each->ends.clear();
  }
  if (capture->invalidated) return cudaErrorStreamCaptureInvalidated;
  if (!joined) return cudaErrorStreamCaptureUnjoined;
  *graph = new CUgraph_st{std::move(capture->graph)};
  return cudaSuccess;
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, std::size_t* count) {
  *count = graph->nodes.size();
  return nodes == nullptr ? cudaSuccess : cudaErrorNotSupported;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{std::make_shared<simt::Graph>(graph->nodes)};
  return cudaSuccess;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t /*executable*/, cudaStream_t stream) {
  return Locked()->submit(stream, [] {});
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const Locked machine;
  if (machine->stream(stream).capture) return cudaErrorStreamCaptureUnsupported;
  ++machine->counts.graph_launches;
  machine->counts.graph_nodes += executable->nodes->size();
  machine->longest_chain = executable->nodes->longest_chain();
  return machine->submit(stream, [&state = *machine, nodes = executable->nodes] {
    nodes->run(state.settings.seed + state.graphs_run++);
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
