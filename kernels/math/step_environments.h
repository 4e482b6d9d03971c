#pragma once

#include "kernels/ops/step_environments.h"

namespace qflint::kernels {

/// Runs rows [begin, end) on the CPU. Callers must be compiled without fused multiply-adds.
inline void step_rows(const StepEnvironments& op, int begin, int end) {
  const auto run = [&]<class Task>(const Task& task) {
    if constexpr (std::is_same_v<Task, detail::TaskKernels>) {
      task.run(task.task, op.stage, op.batch, begin, end);
    } else {
      detail::run_rows(task, op.stage, op.batch, begin, end);
    }
  };
  std::visit(run, op.task);
}

}  // namespace qflint::kernels
