// The state behind a qflint_agent handle.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "policy/c_support.h"
#include "qflint/agent.h"
#include "qflint/background.hpp"

namespace qflint::c {

/// The caller's hindsight reward function, which is set after the agent is created.
struct Judge {
  /// Returns a wrapper that calls whichever function `judge` holds at the time of the call.
  static Goal::Judge forwarding_to(std::shared_ptr<const Judge> judge);

  qflint_judge function = nullptr;
  void* data = nullptr;
};

/// Converts an array of qflint_transition to Transitions. It allocates only when constructed.
class Transitions {
 public:
  /// The spaces must outlive this object.
  Transitions(const ObservationSpace& observations, const ActionSpace& actions, std::size_t rows)
      : actions_(actions), views_(observations, 2 * rows), rows_(rows) {}

  /// `given` has one transition for each row.
  qflint_status read(const qflint_transition* given, qflint_error* error);
  [[nodiscard]] std::span<const Transition> rows() const { return rows_; }

 private:
  const ActionSpace& actions_;
  Views views_;
  std::vector<Transition> rows_;
};

}  // namespace qflint::c

// NOLINTNEXTLINE(readability-identifier-naming): the name is C's.
struct qflint_agent {
  std::shared_ptr<qflint::c::Judge> judge;
  std::unique_ptr<qflint::Agent> agent;

  const qflint::ObservationSpace observation_space = agent->observation_space();
  const qflint::ActionSpace action_space = agent->action_space();
  const qflint::c::SpaceInfo spaces = {observation_space, action_space};
  const std::size_t environments = agent->environments();

  qflint::c::Views observations = {observation_space, environments};
  std::vector<qflint::Action> actions = std::vector<qflint::Action>(environments);
  qflint::c::Transitions transitions = {observation_space, action_space, environments};
  std::vector<qflint::Warning> warnings = {};
  std::vector<qflint_warning> warnings_in_c = {};
  /// Declared last, so that it is destroyed first.
  std::optional<qflint::BackgroundLearner> background = {};
};
