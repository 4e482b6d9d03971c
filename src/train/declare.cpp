#include "train/declare.h"

#include "core/declarations.h"

namespace qflint {

Settings declare(TrainSettings& settings) {
  Settings list;
  list.add("steps", settings.steps, {1, max_count},
           "The run's length, over all environments. Schedules do not stretch with it.");
  list.add("log_every", settings.log_every, {0, max_count},
           "Steps between rows of metrics.csv; 0 is a row at the end of each episode.");
  list.add("evaluation.every", settings.evaluation.every, {0, max_count},
           "Steps between greedy evaluations. There is one at the end in any case.");
  list.add("evaluation.episodes", settings.evaluation.episodes, {1, 1e6},
           "Episodes in an evaluation.");
  list.add("evaluation.stop_at", settings.evaluation.stop_at, {},
           "The run ends early once an evaluation's mean return reaches this.");
  list.add("evaluation.max_steps", settings.evaluation.max_steps, {0, max_count},
           "Truncates evaluation episodes at this length, with a warning. With 0, an episode that "
           "reaches 120,000 steps is assumed endless, and ends the evaluation.");
  list.add("checkpoint.every", settings.checkpoint.every, {0, max_count},
           "Steps between checkpoints; 0 is never. There is one at the start and one at the end.");
  list.add("checkpoint.seconds", settings.checkpoint.seconds, {0, 1e9},
           "The longest time between checkpoints; 0 is no limit. Results do not depend on it.");
  list.add(
      "checkpoint.replay", settings.checkpoint.replay,
      "Save the replay buffer too. Without it a checkpoint is small, but a resume is not exact.");
  list.add("snapshots.every", settings.snapshots.every, {0, max_count},
           "Steps between numbered copies of the policy; 0 is never.");
  list.add("snapshots.keep", settings.snapshots.keep, {1, 1e6},
           "How many recent snapshots are kept.");
  list.only_if({"snapshots.keep"},
               {"snapshots.every", "is above 0", differs(settings.snapshots.every, 0)});
  return list;
}

}  // namespace qflint
