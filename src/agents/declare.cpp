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
  list.add("demonstrations.share", settings.demonstrations.share, unit_interval,
           "The share of each batch that comes from [demonstrations](demonstrations.md), if there "
           "are any.");
  list.add(
      "demonstrations.cloning", settings.demonstrations.cloning, {0, 1e6},
      "The weight of a loss for acting otherwise than they do. Use 1 to learn from them alone.");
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

Settings declare_munchausen(MunchausenSettings& settings) {
  Settings list;
  list.add("scale", settings.scale, unit_interval,
           "The weight of T log pi(a) in each reward; 0 gives the ordinary targets, and 0.9 the "
           "paper's.");
  list.add("temperature", settings.temperature, {1e-6, 1e6}, "T, in pi = softmax(Q / T).");
  list.add("floor", settings.floor, {-1e6, 0}, "The least that T log pi(a) counts for.");
  list.only_if({"temperature", "floor"}, {"scale", "is above 0", differs(settings.scale, 0)});
  return list;
}

}  // namespace

Settings declare(TeamSettings& settings) {
  Settings list;
  list.add_choice("networks", settings.networks, {"joint", "per_agent", "per_group", "shared"},
                  "For a [team](teams.md): one network that chooses for all at once; or one for "
                  "each agent, for each group, or that all share.");
  return list;
}

void declare_sequence(Settings& list, SequenceSettings& settings, bool from_replay,
                      const std::string& table, const std::function<bool()>& is_recurrent) {
  list.add("sequence.length", settings.length, {1, 4096},
           from_replay
               ? "The steps in each sequence that is learnt from. `batch_size` counts sequences."
               : "The steps in each sequence that is learnt from. It divides `rollout.steps`.");
  if (from_replay) {
    list.add("sequence.burn_in", settings.burn_in, {0, 4096},
             "The steps before those, which only warm the state up. There are at least "
             "`replay.n_step`.");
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
           "The first weight of a cloning term on every replayed action, for a [warm "
           "start](demonstrations.md#a-warm-start).");
  list.add("anchor.half_life", settings.anchor.half_life, {1, max_count},
           "Of that weight, in updates.");
  list.only_if({"anchor.half_life"},
               {"anchor.weight", "is above 0", differs(settings.anchor.weight, 0)});
  list.add("ensemble.critics", settings.ensemble.critics, {0, kernels::max_twins},
           "How many there are. 0 is the usual number: 1 for ddpg and maddpg, and otherwise 2.");
  if (algorithm != tqc) {
    list.add("ensemble.subset", settings.ensemble.subset, {0, kernels::max_twins},
             "A target is the least of so many critics, drawn for each update; 0 is all of them.");
  }
  if (!is_soft(algorithm)) {
    list.nest("noise", declare_noise(settings.noise));
    list.add("saturation_penalty", settings.saturation_penalty, {0, 1e6},
             "The weight of mean z^2 in an actor's loss, where its action is tanh z. It keeps the "
             "actor off its bounds, where there is no gradient.");
  }
  if (algorithm == maddpg) {
    list.add("maddpg.shared_critic", settings.maddpg.shared_critic,
             "One critic of the mean reward, or else one for each agent's own.");
  } else {
    list.nest("team", declare(settings.team));
  }
  if (algorithm == td3) {
    list.add("td3.delay", settings.td3.delay, {1, 16},
             "Updates to each of the actor's. A target interval in updates counts the actor's.");
    list.add("td3.target_noise", settings.td3.target_noise, {0, 100},
             "The deviation of the noise on target actions.");
    list.add("td3.target_noise_limit", settings.td3.target_noise_limit, {0, 100},
             "Where that noise is clipped.");
  } else if (is_soft(algorithm)) {
    list.add("sac.temperature", settings.sac.temperature, {1e-30, 1e6},
             "The entropy's weight at the start.");
    list.add("sac.temperature_learning_rate", settings.sac.temperature_learning_rate, {0, 1e6},
             "0 keeps it fixed.");
    list.add("sac.target_entropy", settings.sac.target_entropy, {-100, 100},
             "For each action value.");
    list.add("sac.delay", settings.sac.delay, {1, 32},
             "Updates of the critics and their targets to each of the actor's.");
    list.add("sac.deviation", settings.sac.deviation, {0, 7},
             "Of each action value before its tanh, at the start. 0 leaves it to the random "
             "weights, which give about 1.");
  }
  if (algorithm == tqc) {
    list.add("tqc.quantiles", settings.tqc.quantiles, {2, 256}, "Of each critic.");
    list.add("tqc.dropped", settings.tqc.dropped, {0, 255},
             "The highest of the pooled targets are dropped, so many for each critic.");
  }
  return list;
}

Settings declare(DqnSettings& settings) {
  Settings list = declare_learner(settings);
  list.add("double_q", settings.double_q,
           "The online network chooses the next action, and the target network values it.");
  list.add_choice("loss", settings.loss, {"huber", "squared"},
                  "Of the TD error. Huber's threshold is 1.");
  list.only_if({"loss"}, {"network.distribution", "is none",
                          equals(settings.network.distribution, Distribution::none)});
  list.nest("network", declare(settings.network));
  list.nest("network", declare_distribution(settings.network));
  list.add("network.noisy", settings.network.noisy,
           "Dense layers have learnt noise, which explores beside epsilon. A policy has none.");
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
           "If not 0, the policy that is evaluated and saved has a running average of the weights, "
           "in which each update has this share. Learning is the same.");
  list.nest("epsilon", declare(settings.epsilon));
  list.add(
      "hold_random", settings.hold_random, {1, 1e6},
      "A random action is held for 1 to this many steps, which explores further than dithering.");
  return list;
}

}  // namespace qflint
