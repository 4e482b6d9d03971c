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

/// A set of trainable parameters, and the name of the table that holds its optimiser's settings.
struct Learnt {
  Parameters* parameters;
  const char* table;
};

/// An algorithm as a paper describes it: networks, a way of acting, and one update from a batch. It
/// does not know where the batch comes from, or when an update is due.
class Algorithm {
 public:
  Algorithm() = default;
  Algorithm(const Algorithm&) = delete;
  Algorithm& operator=(const Algorithm&) = delete;
  virtual ~Algorithm() = default;

  [[nodiscard]] virtual Actor& actor() = 0;
  /// The parameters whose learning rate schedules and target networks the loop maintains.
  [[nodiscard]] virtual std::vector<Learnt> learnt() = 0;

  /// The number of updates after which its operations repeat. The actor is updated once per period.
  [[nodiscard]] virtual int period() const { return 1; }

  /// These four implement Agent's methods. `rates` is the current value of the actor's schedule.
  [[nodiscard]] virtual Policy policy() = 0;
  virtual void set_weights(const Policy& policy) = 0;
  [[nodiscard]] virtual double exploration(kernels::ExplorationRates rates) const = 0;
  [[nodiscard]] virtual std::map<std::string, double> diagnostics() const { return {}; }

  /// Saves or loads all of its state except the Actor's.
  virtual void visit(const Archive& archive) = 0;

  /// Appends warnings about the networks, judging by the latest update's batch.
  virtual void examine(std::vector<Warning>& /*found*/) {}

  /// Advice to give if the agents' rewards are opposed, or null if each learns from its own reward.
  [[nodiscard]] virtual const char* cure_for_rivals() const = 0;
};

/// An algorithm that learns from batches sampled from a replay buffer.
class OffPolicyAlgorithm : public Algorithm {
 public:
  /// Queues one update, which writes the batch's td_errors. `phase` is the count of earlier
  /// updates, modulo the period.
  virtual void update(int phase) = 0;

  /// Queues only the computation of td_errors, for the batch's first `rows` rows.
  virtual void td_errors(int rows) = 0;

  /// Queues an update of any observation normaliser from the batch's first `rows` rows.
  virtual void observe(int /*rows*/) {}
};

/// An algorithm that learns from the minibatches of a rollout.
class OnPolicyAlgorithm : public Algorithm {
 public:
  /// Queues the log-probabilities and values of the batch's first `rows` rows, under the weights
  /// that collected the rollout.
  virtual void estimate(int rows, const Estimates& estimates) = 0;

  /// Queues one update from the batch's first `rows` rows.
  virtual void update(int rows, bool starts_epoch) = 0;

  /// Whether to skip the rollout's remaining epochs (early stopping). It may wait for the device.
  [[nodiscard]] virtual bool has_moved_enough() const { return false; }
};

}  // namespace qflint
