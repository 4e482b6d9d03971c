// Each kernel by itself, at the shapes of the workloads. For example:
//
//   qflint_kernel_bench --benchmark_filter='convolution.*/nature.*/cpu'
#include <benchmark/benchmark.h>

#include "bench.h"
#include "kernels/devices.h"
#include "qflint/error.hpp"

namespace qflint::kernels::bench {
namespace {

std::vector<std::string> find_devices() {
  try {
    open_cuda_device(0, false);
    return {"eigen", "cpu", "cuda"};
  } catch (const InputError&) {
    return {"eigen", "cpu"};
  }
}

void measure(benchmark::State& state, const std::string& device_name,
             const std::function<Work(Arena&)>& make) {
  const std::unique_ptr<Device> device = open_device({.device = device_name}).device;
  Arena arena(*device);
  const Work work = make(arena);
  // A GPU's launch and wait would hide a small kernel, so there they are shared among many runs.
  const int runs = device_name == "cuda" ? 64 : 1;
  const auto recording = device->record([&] {
    for (int run = 0; run < runs; ++run) {
      for (const Operation& operation : work.operations) device->run(operation);
    }
  });
  recording->launch();
  device->synchronize();
  while (state.KeepRunningBatch(runs)) {
    recording->launch();
    device->synchronize();
  }
  for (const auto& [name, amount] :
       {std::pair{"FLOP", work.flops}, {"bytes", work.bytes}, {"items", work.items}}) {
    if (amount > 0) state.counters[name] = {amount, benchmark::Counter::kIsIterationInvariantRate};
  }
}

}  // namespace

void add(const std::string& name, const std::function<Work(Arena&)>& make) {
  static const std::vector<std::string> devices = find_devices();
  for (const std::string& device : devices) {
    std::string label = name;
    label.append("/").append(device);
    benchmark::RegisterBenchmark(label.c_str(), measure, device, make)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
}

}  // namespace qflint::kernels::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  qflint::kernels::bench::add_networks();
  qflint::kernels::bench::add_learning();
  qflint::kernels::bench::add_actor_critic();
  qflint::kernels::bench::add_replay();
  qflint::kernels::bench::add_text();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
