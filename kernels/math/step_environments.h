#pragma once

#include "kernels/ops/step_environments.h"

namespace qflint::kernels {

/// Runs rows [begin, end) on the CPU. Callers must be compiled without fused multiply-adds.
template <class Task>
void step_rows(const Task& task, const StepEnvironments& op, int begin, int end) {
  if constexpr (std::is_same_v<Task, detail::TaskKernels>) {
    task.run(task.task, op.stage, op.batch, begin, end);
  } else {
    detail::run_rows(task, op.stage, op.batch, begin, end);
  }
}

inline void step_rows(const StepEnvironments& op, int begin, int end) {
  std::visit([&](const auto& task) { step_rows(task, op, begin, end); }, op.task);
}

}  // namespace qflint::kernels
