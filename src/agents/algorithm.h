#pragma once

#include <vector>

#include "agents/actor.h"
#include "nn/parameters.h"
#include "qflint/policy.hpp"
#include "qflint/warning.hpp"

namespace qflint {

/// Parameters that an algorithm learns, and the table of their optimiser's settings.
struct Learnt {
  Parameters* parameters;
  const char* table;
};

/// What a paper describes: some networks, how they act, and one update from a batch. It knows
/// nothing of where the batch comes from, or of when an update is due.
class Algorithm {
 public:
  Algorithm() = default;
  Algorithm(const Algorithm&) = delete;
  Algorithm& operator=(const Algorithm&) = delete;
  virtual ~Algorithm() = default;

  /// Queues one update, which writes the batch's td_errors. `phase` is the count of earlier
  /// updates, modulo the period after which they repeat.
  virtual void update(int phase) = 0;
  [[nodiscard]] virtual int period() const { return 1; }

  /// Queues just the td_errors of the batch's first rows.
  virtual void td_errors(int rows) = 0;

  [[nodiscard]] virtual Actor& actor() = 0;
  /// Those whose learning rates and targets the loop keeps to their schedules.
  [[nodiscard]] virtual std::vector<Learnt> learnt() = 0;

  /// These three are Agent's. `rates` are where the actor's schedule stands.
  [[nodiscard]] virtual Policy policy() = 0;
  virtual void set_weights(const Policy& policy) = 0;
  [[nodiscard]] virtual double exploration(kernels::ExplorationRates rates) const = 0;

  /// All of its state but the actor's.
  virtual void visit(const Archive& archive) = 0;

  /// Adds what is amiss with the networks. The batch is that of the latest update.
  virtual void examine(std::vector<Warning>& /*found*/) {}

  /// What to do if the agents are rivals, or null if each learns from its own reward.
  [[nodiscard]] virtual const char* cure_for_rivals() const = 0;
};

}  // namespace qflint
