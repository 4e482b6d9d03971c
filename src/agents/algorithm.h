#pragma once

#include <map>
#include <string>
#include <vector>

#include "agents/actor.h"
#include "nn/parameters.h"
#include "qflint/policy.hpp"
#include "qflint/warning.hpp"
#include "replay/rollout_buffer.h"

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

  [[nodiscard]] virtual Actor& actor() = 0;
  /// Those whose learning rates and targets the loop keeps to their schedules.
  [[nodiscard]] virtual std::vector<Learnt> learnt() = 0;

  /// The updates after which its work repeats. The actor has one of them.
  [[nodiscard]] virtual int period() const { return 1; }

  /// These four are Agent's. `rates` are where the actor's schedule stands.
  [[nodiscard]] virtual Policy policy() = 0;
  virtual void set_weights(const Policy& policy) = 0;
  [[nodiscard]] virtual double exploration(kernels::ExplorationRates rates) const = 0;
  [[nodiscard]] virtual std::map<std::string, double> diagnostics() const { return {}; }

  /// All of its state but the actor's.
  virtual void visit(const Archive& archive) = 0;

  /// Adds what is amiss with the networks. The batch is that of the latest update.
  virtual void examine(std::vector<Warning>& /*found*/) {}

  /// What to do if the agents are rivals, or null if each learns from its own reward.
  [[nodiscard]] virtual const char* cure_for_rivals() const = 0;
};

/// It learns from batches that are sampled from a replay.
class OffPolicyAlgorithm : public Algorithm {
 public:
  /// Queues one update, which writes the batch's td_errors. `phase` is the count of earlier
  /// updates, modulo the period.
  virtual void update(int phase) = 0;

  /// Queues just the td_errors of the batch's first rows.
  virtual void td_errors(int rows) = 0;

  /// If its actor observes, queues the same for the batch's first rows.
  virtual void observe(int /*rows*/) {}
};

/// It learns from the minibatches of a rollout.
class OnPolicyAlgorithm : public Algorithm {
 public:
  /// Queues what the networks that played the rollout make of the batch's first rows.
  virtual void estimate(int rows, const Estimates& estimates) = 0;

  /// Queues one update from the first rows.
  virtual void update(int rows, bool starts_epoch) = 0;

  /// After an epoch, whether it is to be the rollout's last. It may wait for the device.
  [[nodiscard]] virtual bool has_moved_enough() const { return false; }
};

}  // namespace qflint
