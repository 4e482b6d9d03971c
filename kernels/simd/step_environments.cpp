// The tasks' own code, compiled for each instruction set. The compiler vectorises across
// environments wherever a step has no branch or call that prevents it.
#include "kernels/math/step_environments.h"

#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/step_environments.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

/// One function for each task, since the compile time grows faster than a function's length.
template <class Task>
HWY_FLATTEN HWY_NOINLINE void step_task(const Task& task, const StepEnvironments& op, int begin,
                                        int end) {
  step_rows(task, op, begin, end);
}

void step_some(const StepEnvironments& op, int begin, int end) {
  std::visit([&](const auto& task) { step_task(task, op, begin, end); }, op.task);
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(step_some);

void run(const Cores& cores, const StepEnvironments& op) {
  const double cost = 250.0 * op.batch.observation_size;
  cores.split_rows(op.batch.rows, cost, [&](std::ptrdiff_t begin, std::ptrdiff_t end) {
    HWY_DYNAMIC_DISPATCH(step_some)(op, static_cast<int>(begin), static_cast<int>(end));
  });
}

}  // namespace qflint::kernels::simd
#endif
