#include "kernels/cases/cases.h"

#include "kernels/cases/table.h"

namespace qflint::kernels {
namespace cases {

void Table::add(const char* operation, const std::string& name, const Check& check) {
  add_aligned(operation, name, check);
  push(operation, name + ", unaligned and recorded", check, {.aligned = false, .recorded = true});
}

void Table::add_aligned(const char* operation, const std::string& name, const Check& check) {
  push(operation, name, check, {.aligned = true, .recorded = false});
}

void Table::push(const char* operation, const std::string& name, const Check& check,
                 Trial::Manner manner) {
  // Seeded by its name, a case keeps its inputs when others are added.
  std::uint64_t seed = 0;
  for (const char letter : name) seed = seed * 131 + static_cast<unsigned char>(letter);
  cases.push_back({operation, name, [=](Device& device) {
                     Trial trial(device, seed, manner);
                     check(trial);
                   }});
}

}  // namespace cases

std::vector<Case> all_cases(Precision precision) {
  using namespace cases;
  Table table;
  table.precision = precision;
  for (const auto add_cases : {add_scale_bytes,
                               add_convolution,
                               add_dense,
                               add_dueling,
                               add_factored,
                               add_embedding,
                               add_recurrent,
                               add_mean_pool,
                               add_tick,
                               add_td_loss,
                               add_clip_gradient,
                               add_adam,
                               add_collectives,
                               add_update_target,
                               add_critic_inputs,
                               add_critic_loss,
                               add_smooth_actions,
                               add_squashed_gaussian,
                               add_explore,
                               add_normalise,
                               add_schedule,
                               add_step_environments,
                               add_store_steps,
                               add_tally_episodes,
                               add_sample_uniform,
                               add_sum_tree,
                               add_gather,
                               add_saturation_penalty,
                               add_activation,
                               add_add,
                               add_layer_norm,
                               add_max_pool,
                               add_rescale,
                               add_rearrange,
                               add_unpack,
                               add_lambda_returns,
                               add_policy_head,
                               add_ppo_loss,
                               add_categorical_loss,
                               add_cloning,
                               add_distribution_targets,
                               add_expected_values,
                               add_munchausen,
                               add_quantile_loss,
                               add_truncated_targets,
                               add_weight_noise,
                               add_rollout,
                               add_sequences,
                               add_gumbel,
                               add_vdn_loss}) {
    add_cases(table);
  }
  return std::move(table.cases);
}

}  // namespace qflint::kernels
