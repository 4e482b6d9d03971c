#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "agents/algorithm.h"
#include "replay/recorder.h"

namespace qflint {

/// For timing: it is called as each part of a round has been queued.
enum class Phase { acting, environment, storing, learning };
using Lap = std::function<void(Phase)>;

/// A step of every environment, from its collection to the updates that it makes due.
class Round {
 public:
  virtual ~Round() = default;

  /// The host's count of steps has gone up by `steps` for it already. Without a lap, it is one
  /// launch wherever the host has nothing to decide.
  virtual void run(int steps, const Lap& lap) = 0;
};

/// Puts steps into a buffer, and decides when its algorithm learns from that.
class Loop {
 public:
  Loop() = default;
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  virtual ~Loop() = default;

  [[nodiscard]] virtual Algorithm& algorithm() = 0;

  /// How its buffer keeps a step.
  [[nodiscard]] virtual const StoreShape& shape() const = 0;

  /// Records a round that starts with the work of `collect`, and then takes `steps`. `time_limit`
  /// is the longest that an episode can be, or 0 if that is not known.
  [[nodiscard]] virtual std::unique_ptr<Round> record(const std::function<void()>& collect,
                                                      const kernels::StepBatch& steps,
                                                      int time_limit) = 0;

  /// The same for steps that the host takes. Such a round may put its updates off...
  [[nodiscard]] virtual std::unique_ptr<Round> record_for_host(const std::function<void()>& collect,
                                                               const kernels::StepBatch& steps) {
    return record(collect, steps, 0);
  }
  /// ...until this queues them.
  virtual void catch_up() {}

  /// Sees a checked transition on the host, to tell whether its task suits the buffer.
  virtual void watch(const Transition& transition) = 0;

  /// These are Agent's.
  virtual void learn(std::int64_t updates) = 0;
  virtual void add_demonstrations(std::span<const Transition> transitions) = 0;
  [[nodiscard]] virtual std::int64_t demonstrations() { return 0; }
  virtual void update_target(float tau) = 0;
  [[nodiscard]] virtual std::int64_t rejected_priorities() = 0;

  /// About how much the buffer holds after this many steps.
  [[nodiscard]] virtual double bytes_for(std::int64_t steps) const = 0;

  /// Its own state and the buffer's. Gives whether that included the buffer's contents.
  virtual bool visit(const Archive& archive, bool with_contents, Recorder& recorder) = 0;

  /// As in Learner.
  [[nodiscard]] virtual std::vector<Warning> noticed() const = 0;
  virtual void examine(const Counts& start, std::vector<Warning>& found) = 0;
};

/// Warns of a learning rate that has long been 0. A run may overshoot its length by `slack` steps.
void examine_rates(Algorithm& algorithm, std::int64_t steps, std::int64_t slack,
                   std::vector<Warning>& found);

}  // namespace qflint
