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

/// What is behind an Agent: one algorithm, or one for each group of a team.
class Learner {
 public:
  Learner() = default;
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;
  virtual ~Learner() = default;

  static Learner& of(const Agent& agent) { return *agent.learner_; }
  /// For what must outlast the agent's being given another.
  static std::shared_ptr<Learner> share(const Agent& agent) { return agent.learner_; }

  /// Itself, or its first group's. The others have the same settings, and the same counts.
  [[nodiscard]] virtual SingleLearner& first() = 0;
  [[nodiscard]] virtual const AgentConfig& config() const = 0;
  [[nodiscard]] virtual kernels::Device& device() const = 0;
  [[nodiscard]] virtual int environments() const = 0;

  /// These are Agent's.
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

  /// Fails unless any other ranks have the same weights. Without `now`, it looks only once in many
  /// updates.
  virtual void compare_with_ranks(bool now) = 0;

  /// About how much its buffers hold after this many steps.
  [[nodiscard]] virtual double bytes_for(std::int64_t steps) const = 0;

  /// Saves or loads all that decides what the agent does next, and gives whether that included the
  /// replay. After a load that failed part-way, the agent refuses all work.
  virtual bool visit(const Archive& archive, bool with_replay) = 0;

  /// What has shown itself in the transitions so far. It is cheap, and leaves the device alone.
  [[nodiscard]] virtual std::vector<Warning> noticed() const = 0;

  /// Those, and what is amiss with the learning since `start`, taken as finished.
  [[nodiscard]] virtual std::vector<Warning> examine(const Counts& start) = 0;

 protected:
  /// Refuses any other number of things than one per environment.
  void expect_one_each(std::size_t count, const char* things) const;
};

}  // namespace qflint
