// Converts observations, actions and transitions, singly or in batches, to and from Python.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bindings/arrays.h"
#include "bindings/tables.h"
#include "qflint/transition.hpp"

namespace qflint::python {

/// Views of Python's observations, which it keeps alive.
class Observations {
 public:
  /// `mask` may be None. Parts come as a dictionary, and their space must outlive this.
  Observations(nb::handle values, nb::handle mask, const ObservationSpace& space);

  [[nodiscard]] bool is_batch() const { return is_batch_; }
  [[nodiscard]] std::span<const Observation> all() const {
    return is_batch_ ? std::span<const Observation>(batch_) : std::span(&single_, 1);
  }

 private:
  template <class T>
  void view_arrays(Array<T> array, const ObservationSpace& space);
  void view_texts(nb::handle texts);
  void view_parts(nb::handle parts, const ObservationSpace& space);
  void add_masks(nb::handle masks);

  nb::object values_;
  nb::object masks_;
  bool is_batch_ = false;
  Observation single_;
  std::vector<Observation> batch_;
  std::vector<Observations> of_each_part_;
  std::vector<Part> parts_;  ///< [rows][parts]
};

/// The rewards, terminations and truncations of some steps, which may be given for each agent. An
/// absent agent's termination is Transition::absent, plus 1 if it has left for good.
class Outcomes {
 public:
  Outcomes(nb::handle rewards, nb::handle terminated, nb::handle truncated, std::size_t steps,
           const ActionSpace& space);

  /// `Target` is a Transition or a Step.
  template <class Target>
  void fill(std::size_t step, Target& target) const {
    const Transition own = of(step);
    target.reward = own.reward;
    target.terminated = own.terminated;
    target.truncated = own.truncated;
    target.rewards = own.rewards;
    target.terminations = own.terminations;
  }

 private:
  [[nodiscard]] Transition of(std::size_t step) const;

  Array<float> rewards_;
  Array<std::uint8_t> terminated_;
  Array<std::uint8_t> truncated_;
  std::size_t steps_;
  std::vector<std::uint8_t> terminations_;
};

class Actions {
 public:
  Actions(nb::handle actions, std::size_t count, const ActionSpace& space);

  [[nodiscard]] std::span<const Action> all() const { return actions_; }

 private:
  nb::object values_;
  std::vector<Action> actions_;
};

class Transitions {
 public:
  /// `parts` are observation, mask, action, next observation, next mask, reward, terminated and
  /// truncated. `skip` may be None.
  Transitions(const nb::tuple& parts, nb::handle skip, const Spaces& spaces);

  [[nodiscard]] bool is_batch() const { return observations_.is_batch(); }
  [[nodiscard]] std::span<const Transition> all() const { return transitions_; }

 private:
  Observations observations_;
  Observations next_observations_;
  Actions actions_;
  Outcomes outcomes_;
  std::vector<Transition> transitions_;
};

/// An int for a discrete action, or an array for a continuous one.
nb::object to_python(Action action);
/// An array with a row for each action.
nb::object to_python(std::span<const Action> actions, const ActionSpace& space);
nb::object to_python(const Observation& observation, const ObservationSpace& space);

}  // namespace qflint::python
