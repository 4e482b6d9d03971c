// On a single GPU, each collective is a copy. vendor/nccl.cpp has the multi-GPU versions.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/threads.h"

namespace qflint::kernels::cuda {
namespace {

__global__ void lone_collective_kernel(const std::byte* input, std::byte* output,
                                       std::size_t size) {
  for_each_index(size, [&](std::size_t i) { output[i] = input[i]; });
}

}  // namespace

void run(Queue& queue, const AllGather& op) {
  queue.launch(lone_collective_kernel, queue.grid_for(op.bytes),
               static_cast<const std::byte*>(op.input), static_cast<std::byte*>(op.output),
               op.bytes);
}

void run(Queue& queue, const AllReduce& op) {
  run(queue, AllGather{nullptr, "", op.input, op.output, op.size * sizeof(float)});
}

}  // namespace qflint::kernels::cuda
