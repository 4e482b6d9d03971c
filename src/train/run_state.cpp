#include "train/run_state.h"

#include "agents/learner.h"
#include "nn/state.h"
#include "policy/model.h"
#include "train/tally.h"

namespace qflint {
namespace {

/// A missing score is stored as a score of zero episodes.
void visit_optional_score(const Archive& archive, std::optional<Score>& score) {
  Score stored = score.value_or(Score{});
  visit_score(archive, stored);
  score = stored.episodes > 0 ? std::optional(stored) : std::nullopt;
}

Policy visit_policy(const Archive& archive, const Policy& policy) {
  const std::shared_ptr<const PolicyModel> model = model_of(policy);
  std::vector<float> block = model->block();
  std::vector<float> normalisation = model->normalisation;
  visit_weights(archive, model->network, block);
  if (model->settings.normalise) archive.array(normalisation_tensor, normalisation);
  std::vector<float> log_std = model->log_std;
  if (!log_std.empty()) archive.array(log_std_tensor, log_std);
  if (!archive.loading()) return policy;
  return policy_of(std::make_shared<PolicyModel>(model->settings, model->network, block,
                                                 normalisation, log_std));
}

}  // namespace

void RunState::visit(const Archive& archive, const Policy& shape) {
  archive.number("seconds", progress.seconds, {.low = 0});
  visit_counts(archive.in("settled"), settled);
  archive.number("logged.steps", logged_steps);
  archive.number("logged.updates", logged_updates);
  archive.number("logged.loss_sum", logged_loss_sum);
  visit_optional_score(archive.in("training"), progress.training);
  visit_optional_score(archive.in("best"), progress.best);
  if (progress.best)
    best_policy = visit_policy(archive.in("best.policy"), best_policy.value_or(shape));
  if (!archive.has("inexact_at")) {
    // The first release saved only the number of evaluation episodes.
    if (progress.best) best_episodes.count = static_cast<int>(progress.best->episodes);
    return;
  }
  archive.number("inexact_at", inexact_at, {.low = -1});
  archive.number("best.played.count", best_episodes.count);
  archive.number("best.played.seed", best_episodes.seed, {.high = 0x1p64});
  archive.number("best.played.max_steps", best_episodes.max_steps);
}

}  // namespace qflint
