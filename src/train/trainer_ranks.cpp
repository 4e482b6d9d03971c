// Keeps the trainers of several ranks in step. All run the same loop on the same counts, so they
// need to agree only on decisions that depend on a clock, a listener or a file. Rank 0 evaluates,
// and owns the run's folder.
#include "core/declarations.h"
#include "os/path.h"
#include "train/declare.h"
#include "train/joint_score.h"
#include "train/trainer.h"

namespace qflint {

const TrainSettings& Trainer::agree_on_settings() {
  if (!ranks_) return settings_;
  Value table = declare(settings_).write();
  table.put("resume", {settings_.resume});
  table.put("has_a_folder", {!settings_.folder.empty()});
  Value::Table task;
  for (const auto& [key, value] : task_) {
    if (!key.starts_with("maybe ")) task.push_back({key, {value}});
  }
  table.put("task", {task});
  ranks_->expect_same("run's settings", table);
  return ranks_->is_first() ? settings_ : no_folder_;
}

bool Trainer::agree_on_the_folder() {
  if (!ranks_ || settings_.folder.empty()) return folder_.has_checkpoint();
  const std::string path = ranks_->is_first() ? absolute(folder_.checkpoint_path()).string() : "";
  first_checkpoint_path_ = os::path_of(ranks_->from_first("folder", path));
  return ranks_->sums<1>("folder", {folder_.has_checkpoint() ? 1 : 0})[0] > 0;
}

std::filesystem::path Trainer::checkpoint_path() const {
  return ranks_ && !ranks_->is_first() ? first_checkpoint_path_ : folder_.checkpoint_path();
}

Trainer::Wishes Trainer::agree_on(Wishes own) {
  if (!ranks_) return own;
  const auto [ends, saves, stopped] = ranks_->sums<3>(
      "training loops", {own.end ? 1 : 0, own.checkpoint ? 1 : 0, stopped_seconds_ ? 1 : 0});
  if (stopped > 0 && !stopped_seconds_) stopped_seconds_ = seconds();
  return {ends + stopped > 0, saves > 0};
}

bool Trainer::meet_in_evaluation(bool goes_on) {
  agree_on({});
  if (stopped_seconds_) save_checkpoint();
  return ranks_->sums<1>("evaluation", {goes_on ? 1 : 0})[0] > 0;
}

std::optional<Score> Trainer::shared_score_of(const Policy& policy) {
  if (!ranks_) return score_of(policy);
  const std::optional<Score> own = ranks_->is_first() ? score_of(policy) : std::nullopt;
  while (meet_in_evaluation(false)) tick(seconds());
  unfinished_score_ = joint_score(*ranks_, ranks_->is_first() ? unfinished_score_ : std::nullopt);
  return joint_score(*ranks_, own);
}

void Trainer::join_rows(Metrics& row) {
  if (!ranks_) return;
  row.training = joint_score(*ranks_, row.training);
  if (row.loss) row.loss = ranks_->mean("losses", *row.loss);
  if (row.q) row.q = ranks_->mean("values", *row.q);
}

}  // namespace qflint
