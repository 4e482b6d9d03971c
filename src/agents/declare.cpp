#include "agents/declare.h"

#include "nn/settings.h"
#include "replay/declare.h"

namespace qflint {
namespace {

/// Declares the fields that all off-policy agents have.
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
  list.add("demonstrations.share", settings.demonstrations.share, unit_interval,
           "The fraction of each batch that comes from [demonstrations](demonstrations.md), if "
           "there are any.");
  list.add("demonstrations.cloning", settings.demonstrations.cloning, {0, 1e6},
           "The weight of the behaviour cloning loss. Use 1 to learn from demonstrations alone.");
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
                  "The kind of exploration noise added to actions.");
  list.add("sigma", settings.sigma, {0, 100},
           "The standard deviation of each step's noise, where actions span [-1, 1].");
  list.add("theta", settings.theta, unit_interval,
           "The fraction of the noise that decays each step.");
  list.only_if({"theta"}, {"kind", "is ornstein_uhlenbeck",
                           equals(settings.kind, NoiseSettings::Kind::ornstein_uhlenbeck)});
  list.nest("scale", declare(settings.scale));
  return list;
}

Settings declare_munchausen(MunchausenSettings& settings) {
  Settings list;
  list.add("scale", settings.scale, unit_interval,
           "The weight of T log pi(a) in each reward; 0 gives the ordinary targets, and 0.9 the "
           "paper's.");
  list.add("temperature", settings.temperature, {1e-6, 1e6}, "T, in pi = softmax(Q / T).");
  list.add("floor", settings.floor, {-1e6, 0}, "The lower limit of T log pi(a).");
  list.only_if({"temperature", "floor"}, {"scale", "is above 0", differs(settings.scale, 0)});
  return list;
}

}  // namespace

Settings declare(TeamSettings& settings) {
  Settings list;
  list.add_choice("networks", settings.networks, {"joint", "per_agent", "per_group", "shared"},
                  "For [multi-agent tasks](teams.md): one network for the joint action, one per "
                  "agent, one per group, or one that all share.");
  return list;
}

void declare_sequence(Settings& list, SequenceSettings& settings, bool from_replay,
                      const std::string& table, const std::function<bool()>& is_recurrent) {
  list.add("sequence.length", settings.length, {1, 4096},
           from_replay ? "Steps in each training sequence. `batch_size` counts sequences."
                       : "Steps in each training sequence. It must divide `rollout.steps`.");
  if (from_replay) {
    list.add("sequence.burn_in", settings.burn_in, {0, 4096},
             "Steps before each sequence that only warm up the hidden state. At least "
             "`replay.n_step` are used.");
  }
  list.only_if({"sequence"}, {table + ".recurrent", "is gru or lstm, or another layer is recurrent",
                              is_recurrent});
}

Settings declare(ActorCriticSettings& settings, ActorCritic::Algorithm algorithm) {
  using enum ActorCritic::Algorithm;
  Settings list = declare_learner(settings);
  list.add("random_steps", settings.random_steps, {0, max_count},
           "The first steps act uniformly at random.");
  declare_normalise(list, settings.normalise, settings.normalise_limit);
  list.nest("actor", declare_role(settings.actor, "actor"));
  list.nest("critic", declare_role(settings.critic, "critic"));
  declare_sequence(list, settings.sequence, true, "actor", [&settings] {
    return BodySettings::of(settings.actor).is_recurrent() ||
           BodySettings::of(settings.critic).is_recurrent();
  });
  list.add("anchor.weight", settings.anchor.weight, {0, 1e6},
           "The initial weight of a cloning loss on every replayed action, for a [warm "
           "start](demonstrations.md#a-warm-start).");
  list.add("anchor.half_life", settings.anchor.half_life, {1, max_count},
           "Updates in which that weight halves.");
  list.only_if({"anchor.half_life"},
               {"anchor.weight", "is above 0", differs(settings.anchor.weight, 0)});
  list.add("ensemble.critics", settings.ensemble.critics, {0, kernels::max_twins},
           "The number of critics. 0 means 1 for ddpg and maddpg, and otherwise 2.");
  if (algorithm != tqc) {
    list.add("ensemble.subset", settings.ensemble.subset, {0, kernels::max_twins},
             "A target is the minimum over this many critics, sampled for each update; 0 is all.");
  }
  if (!is_soft(algorithm)) {
    list.nest("noise", declare_noise(settings.noise));
    list.add("saturation_penalty", settings.saturation_penalty, {0, 1e6},
             "The weight of mean z^2 in an actor's loss, where its action is tanh z. It keeps the "
             "actor off its bounds, where there is no gradient.");
  }
  if (algorithm == maddpg) {
    list.add("maddpg.shared_critic", settings.maddpg.shared_critic,
             "One critic for the mean reward, instead of one for each agent's reward.");
  } else {
    list.nest("team", declare(settings.team));
  }
  if (algorithm == td3) {
    list.add("td3.delay", settings.td3.delay, {1, 16},
             "Critic updates per actor update. A target interval in updates counts the actor's.");
    list.add("td3.target_noise", settings.td3.target_noise, {0, 100},
             "The standard deviation of the noise on target actions.");
    list.add("td3.target_noise_limit", settings.td3.target_noise_limit, {0, 100},
             "The clipping limit of that noise.");
  } else if (is_soft(algorithm)) {
    list.add("sac.temperature", settings.sac.temperature, {1e-30, 1e6},
             "The initial weight of the entropy bonus.");
    list.add("sac.temperature_learning_rate", settings.sac.temperature_learning_rate, {0, 1e6},
             "0 keeps the temperature fixed.");
    list.add("sac.target_entropy", settings.sac.target_entropy, {-100, 100},
             "Target entropy per action dimension.");
    list.add("sac.delay", settings.sac.delay, {1, 32},
             "Critic and target updates per actor update.");
    list.add("sac.deviation", settings.sac.deviation, {0, 7},
             "The initial standard deviation of actions before the tanh. 0 leaves it to the random "
             "weights, which give about 1.");
  }
  if (algorithm == tqc) {
    list.add("tqc.quantiles", settings.tqc.quantiles, {2, 256}, "Quantiles per critic.");
    list.add("tqc.dropped", settings.tqc.dropped, {0, 255},
             "How many of the highest pooled target quantiles are dropped, per critic.");
  }
  return list;
}

Settings declare(DqnSettings& settings) {
  Settings list = declare_learner(settings);
  list.add("double_q", settings.double_q,
           "The online network chooses the next action, and the target network values it.");
  list.add_choice("loss", settings.loss, {"huber", "squared"},
                  "The loss on the TD error. Huber's threshold is 1.");
  list.only_if({"loss"}, {"network.distribution", "is none",
                          equals(settings.network.distribution, Distribution::none)});
  list.nest("network", declare(settings.network));
  list.nest("network", declare_distribution(settings.network));
  list.add("network.noisy", settings.network.noisy,
           "Dense layers have learnt noise, which explores alongside epsilon. A policy omits it.");
  declare_sequence(list, settings.sequence, true, "network",
                   [&settings] { return BodySettings::of(settings.network).is_recurrent(); });
  list.nest("team", declare(settings.team));
  list.add("team.vdn", settings.team.vdn,
           "Agents that share a network learn the sum of their Q-values, from the sum of their "
           "rewards.");
  list.only_if({"team.vdn"}, {"team.networks", "is per_group or shared", [&team = settings.team] {
                                return team.networks >= TeamSettings::Networks::per_group;
                              }});
  list.nest("munchausen", declare_munchausen(settings.munchausen));
  list.nest("optimizer", declare(settings.optimizer));
  list.add("policy_average", settings.policy_average, unit_interval,
           "If not 0, the evaluated and saved policy is an exponential moving average of the "
           "weights, at this rate per update. Training is unchanged.");
  list.nest("epsilon", declare(settings.epsilon));
  list.add(
      "hold_random", settings.hold_random, {1, 1e6},
      "A random action is held for 1 to this many steps, which explores further than dithering.");
  return list;
}

}  // namespace qflint
