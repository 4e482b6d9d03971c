#pragma once

#include <cstdint>
#include <vector>

#include "nn/dense_pass.h"
#include "nn/parameters.h"
#include "policy/team.h"
#include "qflint/actor_critic.hpp"
#include "replay/batch.h"

namespace qflint {

/// How many critics there are. kernels/ops/critic_loss.h explains teams and twins.
struct CriticShape {
  int teams;
  int twins;

  [[nodiscard]] int count() const { return teams * twins; }
};

/// Every critic of a learner, in one block of parameters, with the three inputs that they are run
/// on. Each is rows of [observations | actions]. Everything here only queues work.
class Critics {
 public:
  /// SAC's, on the device.
  struct EntropyBonus {
    const float* next_log_probabilities;
    const float* log_temperature;
  };

  static Layouts lay_out(const Team& team, CriticShape shape, const RoleSettings& settings);

  Critics(kernels::Device& device, const Team& team, CriticShape shape,
          const ActorCriticSettings& settings, DeviceBatch& batch, const std::uint64_t* step);

  [[nodiscard]] Parameters& parameters() { return parameters_; }
  void visit(const Archive& archive) { parameters_.visit(archive, &layouts_); }

  /// (s', a'), where actors put a'.
  [[nodiscard]] kernels::Matrix next_inputs() const { return {next_inputs_.data(), width_}; }
  /// (s, a) as replayed, until a team's actors put their own actions in.
  [[nodiscard]] kernels::Matrix policy_inputs(int team) const { return inputs(1 + team); }
  /// [critics][rows]: the values that `appraise` found.
  [[nodiscard]] const float* policy_values() const { return policy_q_.data(); }

  /// Fills the inputs from the batch.
  void read_batch(int rows, kernels::Normalisation normalisation);

  /// Writes the batch's td_errors, against the target critics' values of `next_inputs`.
  void measure(int rows, EntropyBonus bonus, kernels::LossStatistics* statistics);

  /// One step of Adam on what `measure` found.
  void fit();

  /// Q on its team's `policy_inputs`.
  void appraise(int critic) { on_policy_[critic].forward(batch_.rows); }

  /// The gradient of -mean Q, after `appraise`, for some of the action's columns.
  void differentiate(int critic, DensePass::InputGrad actions);

 private:
  [[nodiscard]] kernels::Matrix inputs(int copy) const {
    return {inputs_.data() + static_cast<std::ptrdiff_t>(copy) * batch_.rows * width_, width_};
  }

  kernels::Device& device_;
  Team team_;
  CriticShape shape_;
  TargetSettings target_;
  DeviceBatch& batch_;
  int width_;
  Layouts layouts_;
  Parameters parameters_;
  kernels::Buffer<float> inputs_;
  kernels::Buffer<float> next_inputs_;
  kernels::Buffer<float> q_;
  kernels::Buffer<float> next_q_;
  kernels::Buffer<float> policy_q_;
  kernels::Buffer<float> q_grad_;
  kernels::Buffer<float> ascent_;  ///< d(-mean Q)/dQ = -1 / rows.
  std::vector<DensePass> on_replay_;
  std::vector<DensePass> on_next_;
  std::vector<DensePass> on_policy_;
};

}  // namespace qflint
