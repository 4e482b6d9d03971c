#include "agents/declare.h"

#include "replay/declare.h"

namespace qflint {
namespace {

/// The fields that LearnerSettings reads.
template <class AgentSettings>
Settings declare_learner(AgentSettings& settings) {
  Settings list = declare_experience(settings);
  list.add("learning_starts", settings.learning_starts, {0, max_count},
           "Steps before the first update. More than a batch must be stored, too.");
  list.add("learn_every", settings.learn_every, {1, 1e9}, "Steps between rounds of updates.");
  list.add("updates", settings.updates, {1, 1e6}, "Updates in a round.");
  list.nest("target", declare(settings.target));
  return list;
}

}  // namespace

Settings declare(DqnSettings& settings) {
  Settings list = declare_learner(settings);
  list.add("double_q", settings.double_q,
           "The online network chooses the next action, and the target network values it.");
  list.add_choice("loss", settings.loss, {"huber", "squared"},
                  "Of the TD error. Huber's threshold is 1.");
  list.nest("network", declare(settings.network));
  list.nest("optimizer", declare(settings.optimizer));
  list.nest("epsilon", declare(settings.epsilon));
  return list;
}

}  // namespace qflint
