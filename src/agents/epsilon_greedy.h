#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "agents/acting_batch.h"
#include "kernels/math/philox.h"
#include "nn/pass.h"

namespace qflint {

/// One of the actions that a mask allows, or of them all if there is no mask.
int random_legal_action(kernels::RandomBits bits, std::span<const std::uint8_t> mask,
                        int action_count);

/// Chooses for every environment at once: with chance epsilon any legal action, and otherwise the
/// best. When all of them explore, the network is not run.
class EpsilonGreedy {
 public:
  EpsilonGreedy(kernels::Device& device, const Network& network, const float* parameters,
                Recorder& recorder, int environments, std::uint64_t seed, int longest_hold);

  /// The observations have been checked.
  void act(std::span<const Observation> observations, double epsilon, std::span<Action> actions);

  void end_episode(int environment) { holds_[environment] = {}; }

  void visit(const Archive& archive);

 private:
  /// A random action that is still being repeated (Dabney et al., 2021).
  struct Hold {
    int action = 0;
    int steps_left = 0;
  };

  /// A random action, if it is time for one.
  std::optional<int> explore(int environment, std::span<const std::uint8_t> mask, double epsilon);

  int longest_hold_;
  std::vector<Hold> holds_;
  int action_count_;
  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
  std::vector<float> q_;
  kernels::Device& device_;
  ActingBatch batch_;
  Pass pass_;
  std::unique_ptr<kernels::Recording> forward_;
};

}  // namespace qflint
