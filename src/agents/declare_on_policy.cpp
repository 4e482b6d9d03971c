#include "agents/declare.h"
#include "core/parts.h"
#include "nn/settings.h"
#include "replay/declare.h"

namespace qflint {
namespace {

Settings declare_rollout(RolloutSettings& settings) {
  Settings list;
  list.add("steps", settings.steps, {1, 1 << 20}, "Steps of each environment in a rollout.");
  list.add("minibatches", settings.minibatches, {1, 4096},
           "Minibatches, and so updates, in each epoch over the shuffled rollout.");
  list.add("epochs", settings.epochs, {1, 1000}, "Passes over each rollout.");
  list.add("lambda", settings.lambda, unit_interval,
           "From 0, which bootstraps after one step, to 1, which sums the rewards.");
  list.add("normalise_rewards", settings.normalise_rewards,
           "Divide rewards by the running standard deviation of the discounted return, and clip to "
           "[-10, 10]. Scores are never scaled.");
  list.add("clip_rewards", settings.clip_rewards,
           "Learn from rewards clipped to [-1, 1]. Scores are never clipped.");
  list.add("random_shift", settings.random_shift, {0, 256},
           "In each epoch an image is shifted at random, by up to this many pixels each way.");
  return list;
}

Settings declare_loss(PpoLossSettings& settings) {
  Settings list;
  list.add("clip", settings.clip, {.low = 0, .high = 1e6, .low_excluded = true},
           "The surrogate clips the ratio pi / pi_old at this distance from 1.");
  list.add("value", settings.value, {0, 1e6}, "The weight of (V - target)^2 / 2 in the loss.");
  list.add("entropy", settings.entropy, {0, 1e6}, "The weight of the entropy bonus.");
  list.add("value_clip", settings.value_clip, {0, 1e30},
           "The value loss clips V at this distance from its old value; 0 is no limit.");
  list.add("max_kl", settings.max_kl, {0, 1e6},
           "A rollout's training stops after an epoch whose mean approximate KL exceeds this; 0 is "
           "no limit.");
  list.add("normalise_advantages", settings.normalise_advantages,
           "Standardise each minibatch's advantages to mean 0 and variance 1.");
  list.add("log_std", settings.log_std, {-20, 5},
           "The initial log standard deviation of continuous actions, where they span [-1, 1].");
  return list;
}

template <class AgentSettings>
Settings declare_on_policy(AgentSettings& settings) {
  Settings list = declare_play(settings);
  list.nest("", declare(settings.compute));
  list.nest("frames", declare(settings.frames));
  list.nest("rollout", declare_rollout(settings.rollout));
  declare_sequence(list, settings.sequence, false, "network",
                   [&settings] { return BodySettings::of(settings.network).is_recurrent(); });
  list.nest("team", declare(settings.team));
  list.nest("optimizer", declare(settings.optimizer));
  return list;
}

}  // namespace

Settings declare(PpoSettings& settings) {
  Settings list = declare_on_policy(settings);
  declare_normalise(list, settings.normalise, settings.normalise_limit);
  list.nest("ppo", declare_loss(settings.ppo));
  list.nest("network", declare_body(BodySettings::of(settings.network), "network"));
  list.add("critic.hidden", settings.critic.hidden, {1, layers::max_width}, max_hidden_layers,
           "Widths of the hidden layers of V. With none, it has layers like the policy's.");
  list.only_if({"critic.hidden"},
               {"network.layers", "is empty", [&] { return settings.network.layers.empty(); }});
  list.add("critic.inputs", settings.critic.inputs, max_parts,
           "The [parts of an observation](networks.md#observations-of-several-parts) that the "
           "critic sees. With none, it sees all.");
  return list;
}

Settings declare(PqnSettings& settings) {
  Settings list = declare_on_policy(settings);
  list.nest("network", declare(settings.network));
  list.nest("epsilon", declare(settings.epsilon));
  return list;
}

}  // namespace qflint
