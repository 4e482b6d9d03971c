#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "qflint/train.hpp"
#include "train/tally.h"

namespace qflint {

/// The seed of one of a run's environments. No two are related, within a run or across seeds.
std::uint64_t environment_seed(std::int64_t run_seed, int index);

/// Several environments that step side by side, each starting afresh when its episode ends.
class Rollout {
 public:
  Rollout(const EnvFactory& make_env, int environments, std::int64_t seed);

  /// Lets the agent act once in each. The transitions are valid until the next call.
  std::span<const Transition> step(Agent& agent);

  /// The episodes that have ended since the last call.
  std::optional<Score> take_score();

 private:
  /// An observation is a view into its environment, which the next step overwrites.
  class ObservationCopy {
   public:
    Observation keep(const Observation& observation);

   private:
    std::vector<float> floats_;
    std::vector<std::uint8_t> pixels_;
    std::string text_;
    std::vector<std::uint8_t> mask_;
  };

  struct Lane {
    std::unique_ptr<Env> env;
    Step latest;
    ObservationCopy copy = {};
    EpisodeTotals episode = {};
  };

  std::vector<Lane> lanes_;
  std::vector<Observation> observations_;
  std::vector<Action> actions_;
  std::vector<Transition> transitions_;
  Tally tally_;
};

}  // namespace qflint
