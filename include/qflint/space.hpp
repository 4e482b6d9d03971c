#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "qflint/api.h"

namespace qflint {

/// An observation of `parts` is several of the others, each under a name.
enum class ElementType { float32, uint8, text, parts };

/// Whether an image is height x width x channels, or channels x height x width.
enum class Channels { last, first };

/// How a task with a goal pays, so that hindsight replay can pay for other goals.
struct Goal {
  enum class Match {
    exact,     ///< Success is achieved == desired.
    distance,  ///< Success is |achieved - desired| <= threshold, in the Euclidean norm.
    custom,    ///< `judge` decides.
  };
  /// Judges many pairs at once. `achieved` and `desired` hold one goal per reward. `successes`
  /// starts as zeros, and matters only where success ends an episode.
  using Judge = std::function<void(std::span<const float> achieved, std::span<const float> desired,
                                   std::span<float> rewards, std::span<std::uint8_t> successes)>;

  int size = 0;      ///< Values in a goal.
  int achieved = 0;  ///< Where in the observation the achieved goal starts.
  int desired = 0;   ///< Where in the observation the desired goal starts.
  Match match = Match::exact;
  float threshold = 0;
  float success_reward = 0;
  float failure_reward = -1;
  bool success_terminates = true;
  Judge judge = {};
};

/// One part of what an environment shows. It is an image if it has three or four dimensions, or if
/// it is bytes and has two.
struct PartSpace {
  std::string name;
  std::vector<int> shape;
  ElementType type = ElementType::float32;
  Channels channels = Channels::last;
  int start = 0;  ///< In an observation of float32: where its values start.
};

/// What an environment shows. Bytes are divided by 255 on their way into a network.
struct QFLINT_API ObservationSpace {
  /// For text, one number: the most words that are read. For parts, nothing.
  std::vector<int> shape = {};
  ElementType type = ElementType::float32;
  Channels channels = Channels::last;  ///< For images with three dimensions, or a stack of them.
  std::optional<Goal> goal = {};
  /// With several agents, how many of the values each sees. Their observations lie end to end.
  std::vector<int> agents = {};
  /// For text: any UTF-8 that holds the words to be known, such as all of a game's prose.
  std::string vocabulary = {};
  /// For floats: a promise that each is a whole number from 0 to 255, as flags are. A replay then
  /// keeps it in a byte. Nothing else changes.
  bool compact = false;
  /// The parts, if that is its type. A space of float32 may have them too, as names for some runs
  /// of its values, among which a network's `inputs` can then choose.
  std::vector<PartSpace> parts = {};
  /// With several agents: the values after theirs, which only critics see.
  int state = 0;
  /// The agents' own, if they have any. Names that differ only in a last number are of one group.
  std::vector<std::string> names = {};

  /// Values in one observation.
  [[nodiscard]] std::size_t size() const;
};

/// What an environment takes: one of `count` choices, or else real values within finite bounds.
struct ActionSpace {
  int count = 0;
  bool masked = false;  ///< Whether observations say which choices are legal.
  std::vector<float> low = {};
  std::vector<float> high = {};
  /// With several agents, how many of the values each gives. Their actions lie end to end.
  std::vector<int> agents = {};
  /// If a choice has parts, such as a verb and an object, how many there are of each. They multiply
  /// to `count`, and the last varies fastest: the choice is verb * objects + object.
  std::vector<int> factors = {};
  /// With several agents that choose for themselves: how many choices each has, or 0 for one whose
  /// values are real. A choice is one value, from a `low` of 0 to a `high` of its last.
  ///
  /// A mask then has a byte for each choice of each agent, and one for an agent that has none. An
  /// agent whose bytes are all 0 is absent, and its action means nothing.
  std::vector<int> choices = {};

  [[nodiscard]] bool continuous() const { return !low.empty(); }
};

}  // namespace qflint
