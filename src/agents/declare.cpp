#include "agents/declare.h"

#include "nn/settings.h"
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
  list.add("overlap", settings.overlap,
           "A round's updates follow the next action, so that a GPU learns while the host steps "
           "its environments. Actions are then one round behind the weights.");
  list.nest("target", declare(settings.target));
  return list;
}

Settings declare_role(RoleSettings& settings, const std::string& table) {
  Settings list = declare_body(BodySettings::of(settings), table);
  list.nest("optimizer", declare(settings.optimizer));
  return list;
}

Settings declare_noise(NoiseSettings& settings) {
  Settings list;
  list.add_choice("kind", settings.kind, {"gaussian", "ornstein_uhlenbeck"},
                  "What is added to actions as they explore.");
  list.add("sigma", settings.sigma, {0, 100},
           "The deviation of each step's noise, where actions span [-1, 1].");
  list.add("theta", settings.theta, unit_interval, "The share that each step forgets.");
  list.only_if({"theta"}, {"kind", "is ornstein_uhlenbeck",
                           equals(settings.kind, NoiseSettings::Kind::ornstein_uhlenbeck)});
  list.nest("scale", declare(settings.scale));
  return list;
}

}  // namespace

Settings declare(ActorCriticSettings& settings, ActorCritic::Algorithm algorithm) {
  using enum ActorCritic::Algorithm;
  Settings list = declare_learner(settings);
  list.add("random_steps", settings.random_steps, {0, max_count},
           "The first steps act uniformly at random.");
  declare_normalise(list, settings.normalise, settings.normalise_limit);
  list.nest("actor", declare_role(settings.actor, "actor"));
  list.nest("critic", declare_role(settings.critic, "critic"));
  if (algorithm != sac) {
    list.nest("noise", declare_noise(settings.noise));
    list.add("saturation_penalty", settings.saturation_penalty, {0, 1e6},
             "The weight of mean z^2 in an actor's loss, where its action is tanh z. It keeps the "
             "actor off its bounds, where there is no gradient.");
  }
  if (algorithm == maddpg) {
    list.add("maddpg.shared_critic", settings.maddpg.shared_critic,
             "One critic of the mean reward, or else one for each agent's own.");
  } else if (algorithm == td3) {
    list.add("td3.delay", settings.td3.delay, {1, 16},
             "Updates to each of the actor's. A target interval in updates counts the actor's.");
    list.add("td3.target_noise", settings.td3.target_noise, {0, 100},
             "The deviation of the noise on target actions.");
    list.add("td3.target_noise_limit", settings.td3.target_noise_limit, {0, 100},
             "Where that noise is clipped.");
  } else if (algorithm == sac) {
    list.add("sac.temperature", settings.sac.temperature, {1e-30, 1e6},
             "The entropy's weight at the start.");
    list.add("sac.temperature_learning_rate", settings.sac.temperature_learning_rate, {0, 1e6},
             "0 keeps it fixed.");
    list.add("sac.target_entropy", settings.sac.target_entropy, {-100, 100},
             "For each action value.");
  }
  return list;
}

Settings declare(DqnSettings& settings) {
  Settings list = declare_learner(settings);
  list.add("double_q", settings.double_q,
           "The online network chooses the next action, and the target network values it.");
  list.add_choice("loss", settings.loss, {"huber", "squared"},
                  "Of the TD error. Huber's threshold is 1.");
  list.nest("network", declare(settings.network));
  list.nest("optimizer", declare(settings.optimizer));
  list.nest("epsilon", declare(settings.epsilon));
  list.add(
      "hold_random", settings.hold_random, {1, 1e6},
      "A random action is held for 1 to this many steps, which explores further than dithering.");
  return list;
}

}  // namespace qflint
