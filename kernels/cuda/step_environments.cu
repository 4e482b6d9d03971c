// The kernel itself is in qflint/dynamics_kernels.hpp, since users' tasks are compiled into it too.
#include "kernels/cuda/kernels.h"

namespace qflint::kernels::cuda {
namespace {

template <class Task>
void launch(Queue& queue, const Task& task, const StepEnvironments& op) {
  constexpr int threads = detail::environments_in_a_block;
  queue.launch(detail::environments_kernel<Task>,
               {.blocks = divide_up(op.batch.rows, threads), .threads = threads}, task, op.stage,
               op.batch);
}

void launch(Queue& queue, const detail::TaskKernels& own, const StepEnvironments& op) {
  const detail::EnvironmentBatch* batch = queue.is_dry_run() ? nullptr : &op.batch;
  check(static_cast<cudaError_t>(own.launch(own.task, op.stage, batch, queue.stream())),
        "launch the task's kernel");
}

}  // namespace

void run(Queue& queue, const StepEnvironments& op) {
  std::visit([&](const auto& task) { launch(queue, task, op); }, op.task);
}

}  // namespace qflint::kernels::cuda
