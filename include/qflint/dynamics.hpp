// A task whose state is a few numbers, written once for the CPU and the GPU. `train` then steps all
// of its environments in one kernel, on the agent's device. docs/environments.md has an example.
//
// A task is a trivially copyable struct with these members:
//
//   struct State                              plain numbers
//   int time_limit                            the steps after which an episode is truncated
//   ObservationSpace observation_space()      of floats
//   ActionSpace action_space()                with no masks
//   void reset(State&, Random&)               starts an episode
//   Outcome step(State&, Action, Random&)     or a TeamOutcome
//   void observe(const State&, float*)        writes every value of an observation
//
// The functions are const, and the last three are marked QFLINT_HOST_DEVICE. Several threads call
// them at once, each on its own State, and they must not throw.
#pragma once

#include <memory>
#include <utility>

#include "qflint/dynamics_kernels.hpp"
#include "qflint/train.hpp"

namespace qflint {

/// The type-erased implementation of `dynamics::factory`.
[[nodiscard]] QFLINT_API EnvFactory factory_of(detail::CompiledTask task);

namespace dynamics {
// Host and CUDA files of one program may both use a task, and must get different symbols for it.
inline namespace QFLINT_TASK_COMPILER {

/// Makes the task's environments, for `train` or to step by hand. If this call is compiled by nvcc
/// they can run on a GPU too. Otherwise an agent that is on a GPU steps them on the host.
template <class Task>
[[nodiscard]] EnvFactory factory(const Task& task) {
  const auto own = std::make_shared<const Task>(task);
  detail::TaskKernels kernels = {own.get(), detail::run_erased<Task>};
#ifdef QFLINT_TASKS_ON_GPU
  kernels.launch = detail::launch_erased<Task>;
#endif
  return factory_of({detail::describe(task), kernels, own});
}

}  // namespace QFLINT_TASK_COMPILER
}  // namespace dynamics
}  // namespace qflint
