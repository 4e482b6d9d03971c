#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "agents/loop.h"
#include "qflint/agent.hpp"

namespace qflint {

void visit_counts(const Archive& archive, Counts& counts);

class SingleLearner;

/// The implementation behind an Agent: one algorithm, or one for each group of agents.
class Learner {
 public:
  Learner() = default;
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;
  virtual ~Learner() = default;

  static Learner& of(const Agent& agent) { return *agent.learner_; }
  /// Shared ownership, for callers that need the learner after the Agent has been assigned another.
  static std::shared_ptr<Learner> share(const Agent& agent) { return agent.learner_; }

  /// This learner, or its first group's. The other groups have the same settings and counts.
  [[nodiscard]] virtual SingleLearner& first() = 0;
  [[nodiscard]] virtual const AgentConfig& config() const = 0;
  [[nodiscard]] virtual kernels::Device& device() const = 0;
  [[nodiscard]] virtual int environments() const = 0;

  /// These implement Agent's methods.
  virtual void act(std::span<const Observation> observations, std::span<Action> actions,
                   Exploration exploration) = 0;
  virtual void step(std::span<const Transition> transitions, const Lap& lap) = 0;
  virtual void learn(std::int64_t updates) = 0;
  virtual void add_demonstrations(std::span<const Transition> transitions) = 0;
  virtual void update_target(float tau) = 0;
  [[nodiscard]] virtual Policy policy() = 0;
  virtual void set_weights(const Policy& policy) = 0;
  [[nodiscard]] virtual Statistics stats() = 0;
  [[nodiscard]] virtual std::map<std::string, double> diagnostics() const = 0;

  /// Throws unless all ranks have the same weights. Without `now`, it checks only occasionally.
  virtual void compare_with_ranks(bool now) = 0;

  /// The approximate size of its buffers' contents after this many steps, in bytes.
  [[nodiscard]] virtual double bytes_for(std::int64_t steps) const = 0;

  /// Saves or loads all the state that decides what the agent does next, and returns whether that
  /// included the buffer's contents. After a load that failed part-way, the agent refuses all work.
  virtual bool visit(const Archive& archive, bool with_replay) = 0;

  /// The warnings raised by the transitions so far. It is cheap, and does not touch the device.
  [[nodiscard]] virtual std::vector<Warning> noticed() const = 0;

  /// Those warnings, plus any about the training since `start`, which is taken to be finished.
  [[nodiscard]] virtual std::vector<Warning> examine(const Counts& start) = 0;

 protected:
  /// Refuses a `count` that is not the number of environments.
  void expect_one_each(std::size_t count, const char* things) const;
};

}  // namespace qflint
