#pragma once

#include <memory>
#include <span>
#include <vector>

#include "envs/builtin.h"
#include "kernels/operation.h"

namespace qflint::envs {

/// One environment of a task whose dynamics compile for every device. It runs the task's kernel on
/// a batch of one, and can copy its state to and from a row of a larger batch.
class DynamicsEnv : public BuiltinEnv {
 public:
  /// `owner` keeps a user's task alive.
  DynamicsEnv(const kernels::AnyTask& task, detail::TaskDescription description,
              std::shared_ptr<const void> owner = nullptr);

  [[nodiscard]] ObservationSpace observation_space() const override {
    return description_.observations;
  }

  [[nodiscard]] const kernels::AnyTask& task() const { return task_; }
  [[nodiscard]] const detail::TaskDescription& description() const { return description_; }
  [[nodiscard]] bool is_built_in() const { return owner_ == nullptr; }

  /// Whether the two run the same task, so that they can be rows of one batch.
  [[nodiscard]] bool batches_with(const DynamicsEnv& other) const;

  /// These get and set the environment's state, in the form that a row of a batch holds it.
  [[nodiscard]] std::span<std::byte> task_state() final { return state_; }
  [[nodiscard]] detail::Episode place() const { return {episode().random, episode().steps}; }
  [[nodiscard]] bool has_ended() const { return !episode().running; }
  [[nodiscard]] std::span<const float> shown();
  void go_to(std::span<const std::byte> state, const detail::Episode& place, bool ended);

 protected:
  template <class Task>
  explicit DynamicsEnv(const Task& task) : DynamicsEnv(task, detail::describe(task)) {}

  template <class State>
  [[nodiscard]] State& state_as() const {
    return *reinterpret_cast<State*>(const_cast<std::byte*>(state_.data()));
  }

 private:
  [[nodiscard]] bool carries_over() const final { return !is_built_in(); }
  void start(Random& random) final;
  Outcome advance(Action action, Random& random) final;
  Observation observe() override { return shown(); }

  /// Runs one stage of the kernel, and returns the resulting StepFlag bits.
  int run(detail::Stage stage, const void* action, Random& random);

  kernels::AnyTask task_;
  detail::TaskDescription description_;
  std::shared_ptr<const void> owner_;
  std::vector<std::byte> state_;
  std::vector<float> observation_;
  std::vector<float> rewards_;
  std::vector<std::uint8_t> terminated_;
};

/// One of the tasks in kernels/tasks/.
template <class Task>
class BuiltinTask : public DynamicsEnv {
 public:
  using Rules = Task;
  using State = typename Task::State;

  explicit BuiltinTask(const Task& task = {}) : DynamicsEnv(task) {}

  /// If the task's state is an array, this is its first element.
  [[nodiscard]] State& state() { return state_as<State>(); }
  [[nodiscard]] const State& state() const { return state_as<State>(); }
};

/// Null unless the environment can run as a row of a batch on a device.
DynamicsEnv* as_dynamics(Env& env);

}  // namespace qflint::envs
