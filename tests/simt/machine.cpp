#include "simt/machine.h"

#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "simt/grid.h"

namespace simt {
namespace {

Machine& the_machine() {
  static auto* const machine = new Machine();  // Never destroyed: a static may hold device memory.
  return *machine;
}

bool within_limits(dim3 blocks, dim3 threads) {
  const std::uint64_t thread_count = std::uint64_t{threads.x} * threads.y * threads.z;
  return blocks.x >= 1 && blocks.x <= INT32_MAX && blocks.y >= 1 && blocks.y <= 65535 &&
         blocks.z >= 1 && blocks.z <= 65535 && thread_count >= 1 && thread_count <= 1024 &&
         threads.z <= 64;
}

}  // namespace

Locked::Locked() : machine_(the_machine()), lock_(machine_.mutex) {}

Machine::Machine() {
  streams.emplace(nullptr, std::make_shared<Stream>());
  if (const char* seed = std::getenv("QFLINT_SIMT_SEED")) settings.seed = std::stoull(seed);
}

Stream& Machine::stream(cudaStream_t handle) { return *streams.at(handle); }

cudaError_t Machine::submit(cudaStream_t handle, Work work) {
  if (fault != nullptr) return cudaErrorLaunchFailure;
  if (handle == nullptr && breaks_capture()) return cudaErrorStreamCaptureImplicit;
  Stream& target = stream(handle);
  if (target.capture && target.capture->invalidated) return cudaErrorStreamCaptureInvalidated;
  if (target.capture) {
    target.ends = {target.capture->graph.add(std::move(work), target.ends)};
  } else {
    target.queue.push_back(std::move(work));
    if (settings.ranks != nullptr) return run_until(target, target.done + target.queue.size());
  }
  return cudaSuccess;
}

cudaError_t Machine::run_until(Stream& stream, std::uint64_t position) {
  if (stream.done < position) {
    memory.set_accessible(true);
    for (; stream.done < position; ++stream.done) {
      if (fault == nullptr) stream.queue.front()();
      stream.queue.pop_front();
    }
    memory.set_accessible(false);
  }
  return fault == nullptr ? cudaSuccess : cudaErrorLaunchFailure;
}

cudaError_t Machine::run_everything() {
  cudaError_t status = cudaSuccess;
  for (const auto& [handle, each] : streams) status = run_until(*each, each->queued());
  return status;
}

bool Machine::breaks_capture() {
  bool broken = false;
  for (const auto& [handle, each] : streams) {
    if (!each->capture) continue;
    const bool global =
        each->capture->mode == cudaStreamCaptureModeGlobal && capture_mode == each->capture->mode;
    if (global || each->capture->thread == std::this_thread::get_id()) {
      broken = each->capture->invalidated = true;
    }
  }
  return broken;
}

bool Machine::is_pinned(const void* pointer) const {
  auto block = pinned.upper_bound(static_cast<const std::byte*>(pointer));
  if (block == pinned.begin()) return false;
  --block;
  return pointer < block->first + block->second.size();
}

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel, const char* type,
                   std::size_t parameter_bytes, std::function<void()> thread) {
  const Locked machine;
  const auto opted_in = machine->shared_limits.find(kernel);
  const std::size_t shared_limit =
      opted_in != machine->shared_limits.end() ? opted_in->second : default_shared_limit;
  if (!within_limits(config.gridDim, config.blockDim)) return cudaErrorInvalidConfiguration;
  if (config.dynamicSmemBytes > shared_limit || parameter_bytes > 4096) {
    return cudaErrorInvalidValue;
  }
  if (!machine->stream(config.stream).capture) ++machine->counts.kernel_launches;
  const char* dead = machine->settings.dead_kernels;
  if (dead != nullptr && std::strstr(type, dead) != nullptr) thread = [] {};

  KernelCall call = {config.gridDim, config.blockDim, config.dynamicSmemBytes, shared_limit,
                     std::move(thread)};
  return machine->submit(config.stream, [&state = *machine, call = std::move(call), type] {
    const std::uint64_t seed = (state.settings.seed << 32) + state.kernels_run++;
    Watch watch = {state.settings.watched_blocks, state.memory.start(), state.memory.capacity()};
    if (state.fault == nullptr) state.fault = run_grid(call, seed, watch);
    if (watch.blocks == 0) return;
    const std::int64_t blocks = std::int64_t{call.blocks.x} * call.blocks.y * call.blocks.z;
    const double weight = std::max(1.0, static_cast<double>(blocks) / watch.blocks);
    state.launches.push_back({type, blocks, Traffic().add(watch.counter.total(), weight)});
  });
}

Configured::Configured(const Settings& settings) {
  const Locked machine;
  previous_ = std::exchange(machine->settings, settings);
  machine->kernels_run = machine->graphs_run = 0;
}

Configured::~Configured() {
  const Locked machine;
  machine->run_everything();
  machine->settings = previous_;
  machine->fault = nullptr;
  machine->current_gpu = 0;
  machine->contexts.clear();
}

Counts take_counts() { return std::exchange(Locked()->counts, {}); }

int longest_chain() { return Locked()->longest_chain; }

bool is_busy() {
  return std::ranges::any_of(Locked()->streams,
                             [](const auto& each) { return !each.second->queue.empty(); });
}

std::vector<Launch> take_launches() { return std::exchange(Locked()->launches, {}); }

bool has_context(int gpu) { return Locked()->contexts.contains(gpu); }

}  // namespace simt

unsigned atomicInc(unsigned* counter, unsigned limit) {
  const unsigned old = __atomic_load_n(counter, __ATOMIC_RELAXED);
  __atomic_store_n(counter, old >= limit ? 0 : old + 1, __ATOMIC_RELAXED);
  return old;
}
