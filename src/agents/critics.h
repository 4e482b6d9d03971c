#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agents/plans.h"
#include "nn/parameters.h"
#include "nn/pass.h"
#include "replay/batch.h"

namespace qflint {

/// A learner's ensemble of critics, with their inputs and outputs. Every method only queues work.
///
/// Vector observations and actions lie side by side in the rows of one matrix, which the actors
/// read from and write into. So nothing is copied between an actor and a critic.
class Critics {
 public:
  /// The device pointers for SAC's entropy bonus.
  struct EntropyBonus {
    const float* next_log_probabilities;
    const float* log_temperature;
  };

  Critics(kernels::Device& device, const ActorCriticPlan& plan, DeviceBatch& batch,
          kernels::CountsView counts);

  [[nodiscard]] Parameters& parameters() { return parameters_; }
  void visit(const Archive& archive) { parameters_.visit(archive, &network_); }

  /// An actor's inputs for s and for s', including the shared encoder's features.
  [[nodiscard]] InputViews observations(int team = 0) const;
  [[nodiscard]] InputViews next_observations() const;

  /// Where the actors write a'.
  [[nodiscard]] kernels::Matrix next_actions() const {
    return next_rows().from(plan_.team.observation_size);
  }
  /// The replayed actions, until a team's actors overwrite their own columns.
  [[nodiscard]] kernels::Matrix policy_actions(int team) const {
    return rows(1 + team).from(plan_.team.observation_size);
  }

  /// Fills the inputs from the batch, and encodes s'.
  void read_batch(int count, kernels::Normalisation normalisation);

  /// Writes the batch's td_errors, against the target critics' values of (s', a').
  void td_errors(int count, EntropyBonus bonus, kernels::LossStatistics* statistics);

  /// Backpropagates the loss from `td_errors`, and takes one Adam step.
  void update();

  /// A pass of one critic on its team's `policy_actions`, which reuses the encoder features and the
  /// recurrent outputs from `td_errors`. Its backward pass gives the gradient of -mean Q for the
  /// action columns that `wanted` selects.
  [[nodiscard]] Pass on_policy(int critic, InputView wanted);
  /// The Q-values from the `on_policy` passes, [critics][rows][outputs].
  [[nodiscard]] const float* policy_values(int critic = 0) const {
    return block(policy_q_, critic).data;
  }

  /// Queues adding any behaviour cloning term to an actor's gradient `grad`. That gradient came
  /// from `critics` critics, starting at `first`. `policy` holds the actor's part of the action.
  void clone(const Share& share, int first, int critics, kernels::Matrix policy,
             kernels::Matrix grad);

  /// Queues zeroing an actor's gradient in the rows that are not trained on, such as burn-in.
  void mask_untrained_rows(kernels::Matrix grad, int columns);

 private:
  [[nodiscard]] kernels::Matrix rows(int copy) const {
    return {rows_.data() + static_cast<std::ptrdiff_t>(copy) * batch_.rows * width_, width_};
  }
  [[nodiscard]] kernels::Matrix next_rows() const { return {next_rows_.data(), width_}; }
  [[nodiscard]] InputViews views(const kernels::Buffer<std::byte>& frames,
                                 kernels::Matrix vectors) const;
  /// Returns the batch's actions, with each discrete action one-hot encoded.
  const float* expand_choices(int count);
  void value_loss(int count, EntropyBonus bonus, kernels::LossStatistics* statistics);
  void quantile_loss(int count, EntropyBonus bonus, kernels::LossStatistics* statistics);
  /// One critic's outputs, in a buffer laid out as [critics][rows][outputs].
  [[nodiscard]] kernels::Matrix block(const kernels::Buffer<float>& values, int critic) const;
  /// The same in the loss's layout, which for pooled quantiles is [rows][critics][outputs].
  [[nodiscard]] kernels::Matrix column(const kernels::Buffer<float>& values, int critic) const;
  [[nodiscard]] std::vector<OutputView> columns(const kernels::Buffer<float>& values,
                                                const kernels::Buffer<float>& grads = {}) const;
  [[nodiscard]] std::optional<Pass> encoder_of_next();

  kernels::Device& device_;
  const ActorCriticPlan& plan_;
  const Network& network_;
  const std::vector<Cut>& features_;
  DeviceBatch& batch_;
  kernels::CountsView counts_;
  kernels::Draw draw_;
  int width_;
  Parameters parameters_;
  kernels::Buffer<float> rows_;
  kernels::Buffer<float> next_rows_;
  kernels::Buffer<float> q_;
  kernels::Buffer<float> next_q_;
  kernels::Buffer<float> policy_q_;
  kernels::Buffer<float> q_grad_;
  kernels::Buffer<float> ascent_;  ///< d(-mean Q)/dQ = -1 / (rows * outputs).
  kernels::Buffer<float> quantile_targets_;
  kernels::Buffer<float> anchor_;
  kernels::Buffer<float> expanded_actions_;
  Pass on_replay_;
  /// The targets use the online encoder too, as in DrQ-v2 (Yarats et al., 2022).
  std::optional<Pass> next_encoder_;
  Pass on_next_;
};

}  // namespace qflint
