// Checks each rung of the GPU's ladder against the CPU, and prints their speeds as a table.
#include <fmt/core.h>

#include <array>
#include <chrono>
#include <functional>
#include <string_view>

#include "core/require.h"
#include "kernels/buffer.h"
#include "kernels/cuda/graph.h"
#include "kernels/devices.h"
#include "kernels/math/philox.h"
#include "ladder/gpu_rungs.h"

namespace qflint::ladder {
namespace {

using kernels::Buffer;
using kernels::Device;
using Sizes = std::array<int, 3>;  ///< Rows, depth and columns.

/// Small whole numbers, whose sums are exact in any order: so the rungs must agree to the bit.
struct GpuProblem {
  GpuProblem(Device& on, Sizes sizes)
      : device(on),
        a(filled(sizes[0] * sizes[1])),
        b(filled(sizes[1] * sizes[2])),
        c(filled(sizes[0] * sizes[2])),
        zeros(on, sizes[2]),
        operands{sizes[0], sizes[1], sizes[2], a.data(), b.data(), c.data()},
        layer{sizes[1], sizes[2],     Activation::identity,
              b.data(), zeros.data(), {c.data(), sizes[2]}} {}

  Buffer<float> filled(int count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random.index(17) - 8);
    Buffer<float> buffer(device, values.size());
    buffer.upload(values);
    return buffer;
  }

  void run_engine() {
    device.run(kernels::DenseForward{{&layer, 1}, {a.data(), operands.depth}, operands.rows});
  }

  Device& device;
  kernels::Random random;
  Buffer<float> a, b, c, zeros;
  GpuOperands operands;
  kernels::DenseLayer layer;
};

/// Each rung is a graph of `launches`, as the engine's work is.
void climb_on_gpu(const std::vector<Sizes>& shapes, int launches) {
  using namespace kernels::cuda;
  const std::unique_ptr<Device> cpu = kernels::open_eigen_device();
  const std::unique_ptr<Device> gpu = kernels::open_cuda_device(0, false);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  const Owned<cudaStream_t, cudaStreamDestroy> owner(stream);
  const auto wait = [&] {
    gpu->synchronize();
    check(cudaStreamSynchronize(stream), "finish a rung");
  };

  std::vector<GpuRung> rungs = gpu_rungs();
  rungs.push_back({"engine", nullptr});
  std::string heading = "| rung |";
  std::vector<std::string> cells(rungs.size());
  for (const Sizes& sizes : shapes) {
    heading += fmt::format(" {} x {} x {} |", sizes[0], sizes[1], sizes[2]);
    GpuProblem reference(*cpu, sizes);
    reference.run_engine();
    GpuProblem problem(*gpu, sizes);
    for (std::size_t i = 0; i < rungs.size(); ++i) {
      const GpuRung& rung = rungs[i];
      const auto repeat = [&](int times) {
        for (int time = 0; time < times; ++time) {
          rung.launch != nullptr ? rung.launch(problem.operands, stream) : problem.run_engine();
        }
      };
      problem.c.clear();
      wait();
      repeat(1);
      wait();
      if (problem.c.to_vector() != reference.c.to_vector()) fail("{} is wrong", rung.name);
      if (launches == 0) continue;

      const std::function<void()> work = [&] { repeat(launches); };
      const auto graph =
          rung.launch != nullptr ? capture_graph(0, stream, nullptr, work) : gpu->record(work);
      wait();
      const auto start = std::chrono::steady_clock::now();
      graph->launch();
      wait();
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      const double flops = 2.0 * sizes[0] * sizes[1] * sizes[2] * launches / taken.count();
      cells[i] += fmt::format(" {:.0f} |", flops / 1e9);
    }
  }
  fmt::print("Every rung is right on {}.\n", gpu->description());
  if (launches == 0) return;
  fmt::print("GFLOP/s for rows x depth x columns:\n\n{}\n|---|--:|--:|--:|\n", heading);
  for (std::size_t i = 0; i < rungs.size(); ++i)
    fmt::print("| `{}` |{}\n", rungs[i].name, cells[i]);
}

}  // namespace
}  // namespace qflint::ladder

int main(int argc, char** argv) try {
  const bool once = argc == 2 && std::string_view(argv[1]) == "--once";
  qflint::require(argc == 1 || once, "the only argument is --once, to check one small matmul");
  if (once) qflint::ladder::climb_on_gpu({{128, 1088, 64}}, 0);
  if (!once) qflint::ladder::climb_on_gpu({{64, 64, 64}, {64, 3136, 512}, {2048, 2048, 2048}}, 20);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "qflint_gpu_ladder: %s\n", error.what());
  return 1;
}
