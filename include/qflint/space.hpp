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

/// An observation of type `parts` is several named observations of the other types, like a dict.
enum class ElementType { float32, uint8, text, parts };

/// Whether an image is height x width x channels, or channels x height x width.
enum class Channels { last, first };

/// The reward of a goal-conditioned task, which hindsight replay recomputes for other goals.
struct Goal {
  enum class Match {
    exact,     ///< Success is achieved == desired.
    distance,  ///< Success is |achieved - desired| <= threshold, in the Euclidean norm.
    custom,    ///< `judge` decides.
  };
  /// Computes the rewards of many pairs of goals. `achieved` and `desired` hold one goal per
  /// reward. `successes` starts as zeros, and matters only where success ends an episode.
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

/// One named part of an observation. It is an image if it has three or four dimensions, or if it is
/// uint8 and has two.
struct PartSpace {
  std::string name;
  std::vector<int> shape;
  ElementType type = ElementType::float32;
  Channels channels = Channels::last;
  int start = 0;  ///< The offset of its values, if the whole observation is float32.
};

/// The shape and type of observations. Bytes are divided by 255 on their way into a network.
struct QFLINT_API ObservationSpace {
  /// For text, one number: the maximum number of tokens. For parts, empty.
  std::vector<int> shape = {};
  ElementType type = ElementType::float32;
  Channels channels = Channels::last;  ///< For images with three dimensions, or a stack of them.
  std::optional<Goal> goal = {};
  /// Multi-agent: the size of each agent's observation. Their observations are concatenated.
  std::vector<int> agents = {};
  /// For text: UTF-8 text whose words form the vocabulary, such as all of a game's prose.
  std::string vocabulary = {};
  /// For floats: a promise that each is an integer from 0 to 255, as flags are. The replay buffer
  /// then stores each in one byte. Nothing else changes.
  bool compact = false;
  /// The parts, if `type` is parts. A float32 space may have them too, as named slices of its
  /// values, from which a network's `inputs` can select.
  std::vector<PartSpace> parts = {};
  /// Multi-agent: the size of the global state after the agents' values. Only critics see it.
  int state = 0;
  /// The agents' names, if any. Agents whose names differ only in a trailing number form a group.
  std::vector<std::string> names = {};

  /// Values in one observation.
  [[nodiscard]] std::size_t size() const;
};

/// Either `count` discrete actions, or continuous actions between finite `low` and `high`.
struct ActionSpace {
  int count = 0;
  bool masked = false;  ///< Whether observations carry a mask of the legal actions.
  std::vector<float> low = {};
  std::vector<float> high = {};
  /// Multi-agent: the size of each agent's action. Their actions are concatenated.
  std::vector<int> agents = {};
  /// If a discrete action has factors, such as a verb and an object, the size of each. They
  /// multiply to `count`, and the last varies fastest: the action is verb * objects + object.
  std::vector<int> factors = {};
  /// Multi-agent, where each agent has its own action: each one's number of discrete actions, or 0
  /// if it is continuous. A discrete action is one value, with `low` 0 and `high` the last index.
  ///
  /// A mask then has a byte for each discrete action of each agent, and one byte for a continuous
  /// agent. An agent whose bytes are all 0 is absent, and its action is ignored.
  std::vector<int> choices = {};

  [[nodiscard]] bool continuous() const { return !low.empty(); }
};

}  // namespace qflint
