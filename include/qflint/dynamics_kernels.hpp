// The CPU loops and the CUDA kernel that step a task of qflint/dynamics.hpp. They are in a header
// because they are compiled with the task. Nothing in `detail` is public API.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>

#include "qflint/random.hpp"
#include "qflint/space.hpp"

#if defined(__CUDACC__) && !defined(QFLINT_TASKS_ON_GPU)
#define QFLINT_TASKS_ON_GPU
#endif
#ifdef QFLINT_TASKS_ON_GPU
#include <cuda_runtime.h>
#define QFLINT_TASK_COMPILER with_cuda
#else
#define QFLINT_TASK_COMPILER without_cuda
#endif

namespace qflint::dynamics {

/// A discrete action in `index`, or else a continuous one in `values`, within the task's bounds.
struct Action {
  int index;
  const float* values;
};

struct Outcome {
  float reward = 0;
  bool terminated = false;
  bool success = false;  ///< Used only if the observation space has a Goal.
};

/// The outcome of a step of a multi-agent task, whose spaces have `Agents` agents.
template <int Agents>
struct TeamOutcome {
  float rewards[Agents] = {};  // NOLINT(*-avoid-c-arrays): std::array is not for the GPU.
  bool terminated = false;
  bool success = false;
};

}  // namespace qflint::dynamics

namespace qflint::detail {

/// The bits of the flag byte that accompanies each environment's step.
struct StepFlag {
  static constexpr int starts = 1;      ///< The step is the first of its episode.
  static constexpr int ended = 2;       ///< The step is the last of its episode.
  static constexpr int skipped = 4;     ///< The environment took no step.
  static constexpr int success = 8;     ///< The step reached the goal.
  static constexpr int unrelated = 16;  ///< The agent has not seen what led to the next step.
  static constexpr int masked = 32;     ///< The observation has an action mask.
  /// These two stay set, and record which was non-finite first: the task's output or the action.
  static constexpr int bad_outcome = 64;
  static constexpr int bad_action = 128;
};

/// What an environment keeps besides its task's state.
struct Episode {
  dynamics::Random random;
  int steps = 0;
};

/// A batch of environments of one task. Each array has one row per environment.
struct EnvironmentBatch {
  int rows;
  int observation_size;
  int action_size;  ///< The size of a continuous action, or 0 if actions are discrete.
  void* states;
  Episode* episodes;
  std::uint8_t* flags;
  float* observations;  ///< The observations to act on.
  const void* actions;  ///< An int per row if discrete, or else `action_size` floats.
  float* next_observations;
  float* rewards;            ///< [rows][agents]
  std::uint8_t* terminated;  ///< [rows][agents]
};

/// `observe` only writes the observations of the current states.
enum class Stage { reset, step, observe };

/// A task with `states()` has that many States for each environment, and takes a pointer to them.
template <class Task>
QFLINT_HOST_DEVICE decltype(auto) state_of(const Task& task, void* states, std::ptrdiff_t row) {
  auto* first = static_cast<typename Task::State*>(states);
  if constexpr (requires { task.states(); }) {
    return first + row * task.states();
  } else {
    return first[row];
  }
}

/// An optional compile-time `Task::observation_size` lets the compiler unroll and vectorise.
template <class Task>
QFLINT_HOST_DEVICE std::ptrdiff_t observation_size(const EnvironmentBatch& batch) {
  if constexpr (requires { std::integral_constant<int, Task::observation_size>(); }) {
    return Task::observation_size;
  } else {
    return batch.observation_size;
  }
}

template <class Task>
using OutcomeOf = decltype(std::declval<const Task&>().step(
    state_of(std::declval<const Task&>(), nullptr, 0), {}, std::declval<dynamics::Random&>()));

template <class Outcome>
inline constexpr int agents_of = 1;
template <int Agents>
inline constexpr int agents_of<dynamics::TeamOutcome<Agents>> = Agents;

/// It has no early exit, so that the loop vectorises.
QFLINT_HOST_DEVICE bool all_finite(const float* values, std::ptrdiff_t count) {
  int all = 1;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    all &= static_cast<int>(values[i] >= -FLT_MAX) & static_cast<int>(values[i] <= FLT_MAX);
  }
  return all != 0;
}

/// Starts an episode if the previous one has ended. Otherwise the observation is the last step's
/// next observation, which the caller has copied.
template <class Task>
QFLINT_HOST_DEVICE void reset_row(const Task& task, const EnvironmentBatch& batch, int row) {
  const int before = batch.flags[row];
  int flags = before & (StepFlag::bad_outcome | StepFlag::bad_action);
  if ((before & StepFlag::ended) != 0) {
    float* observation = batch.observations + row * observation_size<Task>(batch);
    batch.episodes[row].steps = 0;
    task.reset(state_of(task, batch.states, row), batch.episodes[row].random);
    task.observe(state_of(task, batch.states, row), observation);
    if (flags == 0 && !all_finite(observation, observation_size<Task>(batch)))
      flags = StepFlag::bad_outcome;
  }
  if ((before & (StepFlag::ended | StepFlag::unrelated)) != 0) flags |= StepFlag::starts;
  batch.flags[row] = static_cast<std::uint8_t>(flags);
}

/// Calls the task's `step` and `observe`. In the flags that it returns, `ended` means terminated.
template <class Task>
QFLINT_HOST_DEVICE int advance_row(const Task& task, const EnvironmentBatch& batch, int row) {
  constexpr std::ptrdiff_t agents = agents_of<OutcomeOf<Task>>;
  const dynamics::Action action = {
      static_cast<const int*>(batch.actions)[row],
      static_cast<const float*>(batch.actions) + std::ptrdiff_t{row} * batch.action_size};
  float* observation = batch.next_observations + row * observation_size<Task>(batch);
  float* rewards = batch.rewards + row * agents;

  // It is not const, since GCC would then keep it in memory and not vectorise the loop.
  OutcomeOf<Task> outcome =
      task.step(state_of(task, batch.states, row), action, batch.episodes[row].random);
  task.observe(state_of(task, batch.states, row), observation);
  if constexpr (requires { outcome.rewards; }) {
    for (int agent = 0; agent < agents; ++agent) rewards[agent] = outcome.rewards[agent];
  } else {
    rewards[0] = outcome.reward;
  }
  return (outcome.terminated ? StepFlag::ended : 0) | (outcome.success ? StepFlag::success : 0);
}

/// Whether the next observations and rewards of `rows` rows from `first` are all finite.
template <class Task>
QFLINT_HOST_DEVICE bool went_well(const EnvironmentBatch& batch, int first, int rows) {
  const std::ptrdiff_t size = observation_size<Task>(batch);
  constexpr std::ptrdiff_t agents = agents_of<OutcomeOf<Task>>;
  return all_finite(batch.next_observations + first * size, rows * size) &&
         all_finite(batch.rewards + first * agents, rows * agents);
}

/// Applies the time limit and stores the flags, given those that `advance_row` returned.
template <class Task>
QFLINT_HOST_DEVICE void finish_row(const Task& task, const EnvironmentBatch& batch, int row,
                                   int flags, bool known_finite) {
  constexpr std::ptrdiff_t agents = agents_of<OutcomeOf<Task>>;
  for (int agent = 0; agent < agents; ++agent) {
    batch.terminated[row * agents + agent] = (flags & StepFlag::ended) != 0 ? 1 : 0;
  }
  flags |=
      batch.flags[row] | (++batch.episodes[row].steps >= task.time_limit ? StepFlag::ended : 0);
  if (!known_finite && (flags & StepFlag::bad_action) == 0 && !went_well<Task>(batch, row, 1)) {
    const float* action =
        static_cast<const float*>(batch.actions) + std::ptrdiff_t{row} * batch.action_size;
    flags |= all_finite(action, batch.action_size) ? StepFlag::bad_outcome : StepFlag::bad_action;
  }
  batch.flags[row] = static_cast<std::uint8_t>(flags);
}

/// Runs a stage on the CPU. The task's arithmetic has its own loop, which the compiler can
/// vectorise across environments. The batch is passed by value, so that no store can alias it.
template <class Task>
void run_rows(const Task& task, Stage stage, const EnvironmentBatch batch, int begin, int end) {
  const std::ptrdiff_t size = batch.observation_size;
  if (stage == Stage::observe) {
    for (int row = begin; row < end; ++row) {
      task.observe(state_of(task, batch.states, row), batch.observations + row * size);
    }
    return;
  }
  if (stage == Stage::reset) {
    std::memmove(batch.observations + begin * size, batch.next_observations + begin * size,
                 (end - begin) * size * sizeof(float));
    for (int row = begin; row < end; ++row) reset_row(task, batch, row);
    return;
  }
  constexpr int block = 64;
  int flags[block];  // NOLINT(*-avoid-c-arrays)
  for (; begin < end; begin += block) {
    const int rows = std::min(block, end - begin);
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#pragma GCC ivdep
#endif
    for (int i = 0; i < rows; ++i) flags[i] = advance_row(task, batch, begin + i);
    const bool finite = went_well<Task>(batch, begin, rows);
    for (int i = 0; i < rows; ++i) finish_row(task, batch, begin + i, flags[i], finite);
  }
}

#ifdef QFLINT_TASKS_ON_GPU
inline constexpr int environments_in_a_block = 128;

/// One thread per environment.
template <class Task>
__global__ void environments_kernel(Task task, Stage stage, EnvironmentBatch batch) {
  const auto row = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (row >= batch.rows) return;
  if (stage == Stage::step)
    return finish_row(task, batch, row, advance_row(task, batch, row), false);
  const std::ptrdiff_t size = observation_size<Task>(batch);
  if (stage == Stage::observe) {
    return task.observe(state_of(task, batch.states, row), batch.observations + row * size);
  }
  for (auto i = row * size; i < (row + 1) * size; ++i) {
    batch.observations[i] = batch.next_observations[i];
  }
  reset_row(task, batch, row);
}

/// With a null batch it only loads the kernel, which must happen before CUDA graph capture.
template <class Task>
int launch_erased(const void* task, Stage stage, const EnvironmentBatch* batch, void* stream) {
  if (batch == nullptr) {
    cudaFuncAttributes attributes = {};
    return cudaFuncGetAttributes(&attributes,
                                 reinterpret_cast<const void*>(environments_kernel<Task>));
  }
  cudaLaunchConfig_t config = {};
  config.gridDim = (batch->rows - 1) / environments_in_a_block + 1;
  config.blockDim = environments_in_a_block;
  config.stream = static_cast<cudaStream_t>(stream);
  return cudaLaunchKernelEx(&config, environments_kernel<Task>, *static_cast<const Task*>(task),
                            stage, *batch);
}
#endif

template <class Task>
void run_erased(const void* task, Stage stage, const EnvironmentBatch& batch, int begin, int end) {
  run_rows(*static_cast<const Task*>(task), stage, batch, begin, end);
}

/// A task that was compiled outside the library.
struct TaskKernels {
  const void* task = nullptr;
  void (*run)(const void*, Stage, const EnvironmentBatch&, int begin, int end) = nullptr;
  /// Returns a cudaError_t. The pointer is null if the task was not compiled for the GPU.
  int (*launch)(const void*, Stage, const EnvironmentBatch*, void* stream) = nullptr;
};

struct TaskDescription {
  ObservationSpace observations;
  ActionSpace actions;
  int time_limit;
  std::size_t state_bytes;
  int agents;            ///< The number of rewards in the task's outcome.
  int observation_size;  ///< Task::observation_size, or 0 if the task declares none.
};

template <class Task>
TaskDescription describe(const Task& task) {
  using State = typename Task::State;
  static_assert(std::is_trivially_copyable_v<Task> && std::is_trivially_copyable_v<State> &&
                    alignof(State) <= alignof(std::max_align_t),
                "a task and its State are copied as bytes, to a GPU and into checkpoints");
  std::size_t states = 1;
  if constexpr (requires { task.states(); }) states = task.states();
  return {task.observation_space(),
          task.action_space(),
          task.time_limit,
          states * sizeof(State),
          agents_of<OutcomeOf<Task>>,
          static_cast<int>(observation_size<Task>({}))};
}

struct CompiledTask {
  TaskDescription description;
  TaskKernels kernels;
  std::shared_ptr<const void> owner;  ///< Keeps `kernels.task` alive.
};

}  // namespace qflint::detail
