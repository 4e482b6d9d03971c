#pragma once

#include <fmt/core.h>

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "kernels/cases/cases.h"
#include "kernels/cases/trial.h"

namespace qflint::kernels::cases {

/// Either side of every width of vector and warp, and then enough for many blocks.
inline constexpr std::array<int, 7> array_sizes = {1, 3, 17, 64, 65, 1031, 70'001};

/// Rows and columns, likewise.
inline constexpr std::array<std::array<int, 2>, 5> matrix_sizes = {
    {{1, 1}, {3, 17}, {17, 3}, {2, 64}, {131, 1031}}};

class Table {
 public:
  using Check = std::function<void(Trial&)>;

  /// Adds a case twice: run at once on aligned arrays, and recorded on arrays that are not.
  void add(const char* operation, const std::string& name, const Check& check);
  /// Adds only the first, for a case that is large.
  void add_aligned(const char* operation, const std::string& name, const Check& check);

  /// Finite differences check the equations, and are too fine for rounded operands.
  [[nodiscard]] bool takes_differences() const { return precision == Precision::fp32; }

  Precision precision = Precision::fp32;
  std::vector<Case> cases;

 private:
  void push(const char* operation, const std::string& name, const Check& check,
            Trial::Manner manner);
};

void add_activation(Table& table);
void add_adam(Table& table);
void add_add(Table& table);
void add_categorical_loss(Table& table);
void add_clip_gradient(Table& table);
void add_cloning(Table& table);
void add_collectives(Table& table);
void add_convolution(Table& table);
void add_critic_inputs(Table& table);
void add_critic_loss(Table& table);
void add_dense(Table& table);
void add_distribution_targets(Table& table);
void add_dueling(Table& table);
void add_embedding(Table& table);
void add_expected_values(Table& table);
void add_explore(Table& table);
void add_factored(Table& table);
void add_gather(Table& table);
void add_gumbel(Table& table);
void add_lambda_returns(Table& table);
void add_layer_norm(Table& table);
void add_recurrent(Table& table);
void add_max_pool(Table& table);
void add_mean_pool(Table& table);
void add_munchausen(Table& table);
void add_normalise(Table& table);
void add_policy_head(Table& table);
void add_ppo_loss(Table& table);
void add_quantile_loss(Table& table);
void add_rearrange(Table& table);
void add_rescale(Table& table);
void add_rollout(Table& table);
void add_sample_uniform(Table& table);
void add_saturation_penalty(Table& table);
void add_scale_bytes(Table& table);
void add_schedule(Table& table);
void add_sequences(Table& table);
void add_smooth_actions(Table& table);
void add_squashed_gaussian(Table& table);
void add_step_environments(Table& table);
void add_store_steps(Table& table);
void add_sum_tree(Table& table);
void add_tally_episodes(Table& table);
void add_td_loss(Table& table);
void add_tick(Table& table);
void add_truncated_targets(Table& table);
void add_unpack(Table& table);
void add_update_target(Table& table);
void add_vdn_loss(Table& table);
void add_weight_noise(Table& table);

}  // namespace qflint::kernels::cases
