#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "agents/algorithm.h"
#include "replay/recorder.h"

namespace qflint {

/// For profiling: a Lap is called after each phase of a round has been queued.
enum class Phase { acting, environment, storing, learning };
using Lap = std::function<void(Phase)>;

/// One step of every environment, from collecting it to running the updates that become due.
class Round {
 public:
  virtual ~Round() = default;

  /// The caller has already added `steps` to the host's step count. Without a `lap`, the round is a
  /// single launch whenever the host has nothing to decide.
  virtual void run(int steps, const Lap& lap) = 0;
};

/// Stores steps in a buffer, and decides when the algorithm learns from it.
class Loop {
 public:
  Loop() = default;
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  virtual ~Loop() = default;

  [[nodiscard]] virtual Algorithm& algorithm() = 0;

  /// The layout in which its buffer stores a step.
  [[nodiscard]] virtual const StoreShape& shape() const = 0;

  /// Records a round that runs the operations queued by `collect`, and then stores `steps`.
  /// `time_limit` is the maximum episode length, or 0 if that is not known.
  [[nodiscard]] virtual std::unique_ptr<Round> record(const std::function<void()>& collect,
                                                      const kernels::StepBatch& steps,
                                                      int time_limit) = 0;

  /// Like `record`, for environments on the host. Such a round may postpone its updates.
  [[nodiscard]] virtual std::unique_ptr<Round> record_for_host(const std::function<void()>& collect,
                                                               const kernels::StepBatch& steps) {
    return record(collect, steps, 0);
  }
  /// Queues any postponed updates.
  virtual void catch_up() {}

  /// Inspects a validated transition on the host, to warn if the task does not suit the buffer.
  virtual void watch(const Transition& transition) = 0;

  /// These implement Agent's methods.
  virtual void learn(std::int64_t updates) = 0;
  virtual void add_demonstrations(std::span<const Transition> transitions) = 0;
  [[nodiscard]] virtual std::int64_t demonstrations() { return 0; }
  virtual void update_target(float tau) = 0;
  [[nodiscard]] virtual std::int64_t rejected_priorities() = 0;

  /// The approximate size of the buffer's contents after this many steps, in bytes.
  [[nodiscard]] virtual double bytes_for(std::int64_t steps) const = 0;

  /// Saves or loads its own state and the buffer's. Returns whether the contents were included.
  virtual bool visit(const Archive& archive, bool with_contents, Recorder& recorder) = 0;

  /// As in Learner.
  [[nodiscard]] virtual std::vector<Warning> noticed() const = 0;
  virtual void examine(const Counts& start, std::vector<Warning>& found) = 0;
};

/// Warns of a learning rate that has long been 0. A run may overshoot its length by `slack` steps.
void examine_rates(Algorithm& algorithm, std::int64_t steps, std::int64_t slack,
                   std::vector<Warning>& found);

}  // namespace qflint
