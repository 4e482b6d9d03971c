#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "agents/acting_batch.h"
#include "agents/plans.h"
#include "nn/pass.h"

namespace qflint {

/// Runs the actors for every environment at once, and adds their exploration.
class ExploringActors {
 public:
  /// How to act this time.
  struct Mood {
    double random_share;  ///< The chance of a uniformly random action.
    double noise_scale;   ///< 0 is greedy.
  };

  /// SAC's actor is a squashed Gaussian, and explores by sampling. A shared encoder's parameters
  /// are among the critics'.
  ExploringActors(kernels::Device& device, const ActorCriticPlan& plan, Recorder& recorder,
                  const float* actors, const float* critics);

  /// The observations have been checked, and `statistics` are a Normaliser's.
  void act(std::span<const Observation> observations, std::span<const float> statistics, Mood mood,
           std::span<Action> actions);

  /// Returns an environment's noise to 0.
  void end_episode(std::size_t environment);

  void visit(const Archive& archive);

 private:
  [[nodiscard]] kernels::RandomBits bits(std::size_t index) const;
  double unit_action(std::size_t environment, int column, double noise_scale);

  Team team_;
  ActionSpace space_;
  NoiseSettings settings_;
  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
  bool gaussian_;
  int head_size_;
  std::vector<float> heads_;
  std::vector<double> noise_;
  std::vector<float> actions_;
  ActingBatch batch_;
  kernels::Buffer<float> device_heads_;
  std::vector<Pass> passes_;  ///< Any shared encoder, and then the actors.
  std::unique_ptr<kernels::Recording> forward_;
};

}  // namespace qflint
