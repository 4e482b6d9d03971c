// The warnings that only a whole run can give, and the delivery of all warnings to the caller.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "agents/single_learner.h"
#include "policy/model.h"
#include "train/trainer.h"

namespace qflint {

void Trainer::warn(const std::optional<Warning>& warning) {
  std::vector<Warning>& all = state_.progress.warnings;
  if (warning && std::ranges::find(all, warning->kind, &Warning::kind) == all.end()) {
    all.push_back(*warning);
  }
}

void Trainer::pass_on_warnings() {
  for (const Warning& warning : Learner::of(agent_).noticed()) warn(warning);
  for (const Warning& warning : warnings_of(host_of(*envs_.training))) warn(warning);
  const std::vector<Warning>& all = state_.progress.warnings;
  while (listeners_.on_warning && warnings_passed_on_ < all.size()) {
    listeners_.on_warning(all[warnings_passed_on_++]);
  }
}

void Trainer::warn_of_an_idle_call() {
  const Progress& progress = state_.progress;
  if (progress.counts.steps >= settings_.steps) {
    warn(Warning{"nothing_to_do",
                 fmt::format("this trains no further: steps = {} is the agent's total, and it has "
                             "taken {} already. Give a larger total",
                             settings_.steps, progress.counts.steps)});
  } else if (progress.best && progress.best->return_mean >= settings_.evaluation.stop_at) {
    warn(Warning{"nothing_to_do",
                 fmt::format("this trains no further: the best score, {:.4g}, has reached "
                             "evaluation.stop_at already. Raise that",
                             progress.best->return_mean)});
  }
}

void Trainer::warn_of_still_weights() {
  constexpr float least_move = 1e-6F;
  Algorithm& algorithm = SingleLearner::of(agent_).algorithm();
  const std::int64_t enough_updates = std::max(32, 2 * algorithm.period());
  const OptimizerSettings& optimizer = algorithm.learnt()[0].parameters->optimizer();
  const std::int64_t held = optimizer.frozen_updates + optimizer.warmup_updates;
  if (agent_.counts().updates < held * algorithm.period() + enough_updates) return;
  const std::int64_t updates = agent_.counts().updates - first_counts_.updates;
  if (first_weights_.empty() || updates < enough_updates) return;
  const auto is_near = [](float a, float b) { return std::abs(a - b) < least_move; };
  if (!std::ranges::equal(first_weights_, model_of(agent_.policy())->block(), is_near)) {
    first_weights_ = std::vector<float>();  // They have moved, and need not be looked at again.
    return;
  }
  const bool decayed = optimizer.decay_steps > 0 && optimizer.final_learning_rate == 0 &&
                       first_counts_.steps >= optimizer.decay_steps;
  warn(Warning{"still_weights",
               fmt::format("no weight of the policy has moved in {} updates. {}", updates,
                           decayed ? "The learning rate has decayed to 0: raise the optimiser's "
                                     "decay_steps or final_learning_rate"
                                   : "Raise the optimiser's learning_rate or max_gradient_norm, or "
                                     "bring observations and rewards nearer to 1")});
}

}  // namespace qflint
