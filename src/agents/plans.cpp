#include "agents/plans.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "agents/declare.h"
#include "agents/group_configs.h"
#include "core/declarations.h"
#include "core/schedule.h"
#include "nn/graph.h"
#include "nn/noisy_weights.h"
#include "nn/parameters.h"

namespace qflint {
namespace {

ActorCriticSettings checked_for(ActorCritic::Algorithm algorithm, ActorCriticSettings settings) {
  declare(settings, algorithm).check();
  if (is_soft(algorithm)) settings.noise = {};
  check(settings.noise.scale, "noise.scale");
  return settings;
}

CriticShape critics_for(ActorCritic::Algorithm algorithm, const ActorCriticSettings& settings,
                        int agents) {
  const int usual = algorithm == ActorCritic::Algorithm::td3 || is_soft(algorithm) ? 2 : 1;
  const int twins = settings.ensemble.critics > 0 ? settings.ensemble.critics : usual;
  const bool quantiles = algorithm == ActorCritic::Algorithm::tqc;
  require(settings.ensemble.subset <= twins, "ensemble.subset is {}, but there are {} critics",
          settings.ensemble.subset, twins);
  require(!quantiles || settings.ensemble.subset == 0,
          "tqc pools all its critics: it has no ensemble.subset");
  require(!quantiles || settings.tqc.dropped < settings.tqc.quantiles,
          "tqc.dropped must be below tqc.quantiles");
  return {settings.maddpg.shared_critic ? 1 : agents, twins,
          quantiles ? settings.tqc.quantiles : 1};
}

void refuse_dqn_options(const NetworkSettings& settings, const char* agent) {
  require(settings.distribution == Distribution::none && !settings.noisy,
          "network.distribution and network.noisy are for dqn, not {}", agent);
}

NetworkSettings network_settings(const RoleSettings& role) {
  return {.convolutions = role.convolutions,
          .hidden = role.hidden,
          .activation = role.activation,
          .embedding = role.embedding,
          .lstm = role.lstm,
          .layer_norm = role.layer_norm,
          .inputs = role.inputs,
          .layers = role.layers,
          .recurrent = role.recurrent,
          .recurrent_size = role.recurrent_size};
}

void refuse_idle_reader(const NetworkSettings& settings, const Network& network,
                        const char* table) {
  const NetworkSettings defaults;
  const auto is_text = [](const Node& node) { return node.shape.type == ElementType::text; };
  require(std::ranges::any_of(network.nodes(), is_text) ||
              (settings.embedding == defaults.embedding && settings.lstm == defaults.lstm),
          "{0}.embedding and {0}.lstm have no effect unless observations are text", table);
}

/// Finds the encoders that the actor and the critics have in common, and appends the actor's
/// features from those to `in_actor`.
SharedEncoder find_shared(const Architecture& actor, const Architecture& critics,
                          std::vector<Cut>& in_actor) {
  std::vector<Cut> features;
  std::vector<ValueId> ours;
  std::vector<ValueId> theirs;
  for (const Cut& own : actor.features) {
    const auto same = std::ranges::find(critics.features, own.name, &Cut::name);
    if (same == critics.features.end() ||
        first_difference(actor.network.part({&own.value, 1}),
                         critics.network.part({&same->value, 1}))) {
      continue;
    }
    in_actor.push_back(own);
    features.push_back(*same);
    ours.push_back(own.value);
    theirs.push_back(same->value);
  }
  return {features, critics.network.part(theirs), actor.network.part(ours)};
}

/// The critics reuse their encoder's features for several actions, so it can have no hidden state.
void refuse_recurrent_encoder(const Architecture& critics) {
  for (const Cut& feature : critics.features) {
    const Network encoder = critics.network.part({&feature.value, 1});
    require(std::ranges::none_of(encoder.nodes(), &Node::state_size),
            "a critic cannot have a recurrent layer in the encoder of one input: put it after the "
            "inputs are joined, or set critic.recurrent");
  }
}

NetworkSettings value_settings(const PpoSettings& settings) {
  NetworkSettings critic = settings.network;
  require(settings.critic.hidden.empty() || critic.layers.empty(),
          "critic.hidden has no effect unless network.layers is empty");
  if (!settings.critic.hidden.empty()) critic.hidden = settings.critic.hidden;
  critic.inputs = settings.critic.inputs;
  return critic;
}

/// Counts activations and their gradients for s, and activations for s'.
NetworkCost cost_on_policy(const Network& network, const RolloutShape& rollout) {
  return {Parameters::bytes_to_train(network, 3.0 * rollout.most_rows() + rollout.environments),
          network.multiply_adds(), rollout.most_rows()};
}

/// A window's next observations are n_step ahead, so its burn-in is at least that long.
template <class Settings>
WindowShape window_for(const Settings& settings, int state_size, int members = 1) {
  const ReplaySettings& replay = settings.replay;
  WindowShape window = {.members = members};
  if (state_size > 0)
    window = {std::max(settings.sequence.burn_in, replay.n_step), settings.sequence.length,
              members};
  require(window.rows() == 1 || (replay.hindsight == Hindsight::none &&
                                 replay.first_priority == FirstPriority::largest &&
                                 settings.demonstrations.cloning == 0),
          "{} learns from several rows at once, so it cannot have replay.hindsight, "
          "replay.first_priority = td_error or demonstrations",
          state_size > 0 ? "a recurrent network" : "team.vdn");
  require(1.0 * settings.batch_size * window.rows() <= max_batch_size,
          "a batch_size of {}, with {} rows for each, is more than {} rows", settings.batch_size,
          window.rows(), max_batch_size);
  return window;
}

void require_one_choice(const ActionSpace& actions) {
  require(std::ranges::none_of(actions.choices, std::identity()),
          "each of this task's {} agents chooses for itself: set team.networks, or use maddpg",
          actions.choices.size());
}

/// Turns `layer_norm` off for an explicit list of layers, which has its own LayerNorm or none.
PqnSettings with_own_layers(PqnSettings settings) {
  settings.network.layer_norm &=
      settings.network.layers.empty() || settings.network.dueling_hidden > 0;
  return settings;
}

}  // namespace

DqnPlan::DqnPlan(const ObservationSpace& given, const ActionSpace& actions,
                 const DqnSettings& wanted, int members)
    : settings(checked(wanted)), observations(as_seen_by(given, {settings.network})) {
  require_one_choice(actions);
  require(!actions.continuous(),
          "dqn needs a choice among actions, but the task's are continuous: use sac, td3, ddpg, "
          "maddpg or ppo");
  check(settings.epsilon, "epsilon");
  check(observations, actions);
  network = policy_network =
      q_network(observations, {observations, settings.frames}, settings.network, actions);
  if (settings.network.noisy) add_deviations(network);
  refuse_idle_reader(settings.network, network, "network");
  policy = narrowed({observations, actions, settings.frames, settings.network});
  require(!settings.team.vdn || settings.network.distribution == Distribution::none,
          "team.vdn sums Q-values, so it cannot have a network.distribution");
  window = window_for(settings, network.state_size(), settings.team.vdn ? std::max(members, 1) : 1);
}

NetworkCost DqnPlan::network_cost() const {
  // Activations and gradients for the online pass, and activations for up to three more passes.
  const double passes = settings.munchausen.scale > 0 ? 5 : 4;
  const int batch = settings.batch_size * window.rows();
  const double rows = passes * batch + settings.environments;
  const double samples = settings.network.noisy ? 3.0 * sizeof(float) * policy_network.size() : 0;
  return {Parameters::bytes_to_train(network, rows) + samples, network.multiply_adds(), batch};
}

ActorCriticPlan::ActorCriticPlan(const AgentConfig& config)
    : ActorCriticPlan(std::get<ActorCriticVariant>(config.settings).algorithm, config.observations,
                      config.actions, std::get<ActorCriticVariant>(config.settings)) {}

ActorCriticPlan::ActorCriticPlan(ActorCritic::Algorithm chosen, const ObservationSpace& given,
                                 const ActionSpace& actions, ActorCriticSettings wanted)
    : algorithm(chosen),
      settings(checked_for(chosen, std::move(wanted))),
      observations(
          as_seen_by(given, {network_settings(settings.actor), network_settings(settings.critic)})),
      frames(observations, settings.frames),
      team(observations, actions, frames),
      critic_shape(critics_for(chosen, settings, team.agents())),
      delay(chosen == ActorCritic::Algorithm::td3 ? settings.td3.delay
            : is_soft(chosen)                     ? settings.sac.delay
                                                  : 1) {
  require(chosen == ActorCritic::Algorithm::maddpg || team.agents() == 1,
          "this task has {} agents: use maddpg, or set team.networks", team.agents());
  require(!team.chooses || (settings.demonstrations.cloning == 0 && settings.anchor.weight == 0),
          "cloning and an anchor are for real values, and some of these agents have choices");
  require(!settings.normalise || frames.vector_size() > 0,
          "normalise is for vectors of floats, and the observations have none");
  const NetworkSettings given_actor = network_settings(settings.actor);
  const NetworkSettings given_critic = network_settings(settings.critic);
  const NetworkSettings actor =
      with_encoder_of(given_actor, given_critic, observations, frames, "actor");
  const NetworkSettings critic =
      with_encoder_of(given_critic, given_actor, observations, frames, "critic");

  // Build the network that declares the encoder first, so that an error in it names the right one.
  const auto build_critics = [&] {
    critics = critic_network(observations, frames, critic, team.action_size, critic_shape.count(),
                             critic_shape.outputs);
  };
  const bool actor_borrows = actor.layers.size() != given_actor.layers.size();
  if (actor_borrows) build_critics();
  const Architecture whole = actor_network(observations, frames, actor, actions, "actor");
  if (!actor_borrows) build_critics();
  refuse_idle_reader(actor, whole.network, "actor");
  refuse_idle_reader(critic, critics.network, "critic");
  refuse_recurrent_encoder(critics);

  policy = narrowed({observations, actions, settings.frames, actor, settings.normalise});
  policy.normalise_limit = settings.normalise_limit;
  if (team.chooses || observations.state > 0) {
    policy.groups.resize(team.agents());
    std::iota(policy.groups.begin(), policy.groups.end(), 0);
  }
  policy_network = whole.network;
  std::vector<Cut> borrowed;
  shared = find_shared(whole, critics, borrowed);
  const Network learnt =
      is_soft(chosen) ? actor_network(observations, frames, actor, actions, "actor", true).network
                      : whole.network;
  actors = learnt.part(learnt.outputs(), borrowed).compacted();
  window = window_for(settings, actors.state_size() + critics.network.state_size());
}

NetworkCost ActorCriticPlan::network_cost() const {
  const int batch = settings.batch_size * window.rows();
  const double inputs = (2.0 + critic_shape.teams) * (team.observation_size + team.action_size);
  return {Parameters::bytes_to_train(actors, 3.0 * batch + settings.environments) +
              Parameters::bytes_to_train(critics.network, 5.0 * batch) +
              inputs * batch * sizeof(float),
          actors.multiply_adds() + critics.network.multiply_adds(), batch};
}

PpoPlan::PpoPlan(const AgentConfig& config)
    : settings(checked(std::get<PpoSettings>(config.settings))),
      rollout(RolloutShape::of(settings)),
      observations(as_seen_by(config.observations, {settings.network, value_settings(settings)})) {
  const ActionSpace& actions = config.actions;
  const NetworkSettings& body = settings.network;
  check(observations, actions);
  require(agent_count(actions) == 1, "this task has {} agents: use maddpg, or set team.networks",
          agent_count(actions));
  require(!body.dueling && !body.factored && body.dueling_hidden == 0,
          "ppo's network has no dueling or factored head");
  refuse_dqn_options(body, "ppo");
  require(actions.continuous() || settings.ppo.log_std == 0,
          "ppo.log_std has no effect unless actions are real values");

  const Frames frames(observations, settings.frames);
  PolicyAndValue both =
      policy_and_value(observations, frames, body, value_settings(settings), actions);
  network = std::move(both.learnt);
  policy_network = std::move(both.policy);
  refuse_idle_reader(body, network, "network");
  rollout = RolloutShape::of(settings, network.state_size());
  policy = narrowed({observations, actions, settings.frames, body,
                     settings.normalise && frames.vector_size() > 0, false, true,
                     settings.normalise_limit});
  policy.network.factored = !actions.factors.empty();
  if (actions.continuous()) {
    log_std =
        network.add_tensor({log_std_tensor, {std::ssize(actions.low)}, TensorSpec::Start::zeros});
    return;
  }
  factors = {std::max(static_cast<int>(actions.factors.size()), 1), {actions.count}};
  std::ranges::copy(actions.factors, factors.sizes);
}

NetworkCost PpoPlan::network_cost() const { return cost_on_policy(network, rollout); }

PqnPlan::PqnPlan(const AgentConfig& config)
    : settings(with_own_layers(checked(std::get<PqnSettings>(config.settings)))),
      rollout(RolloutShape::of(settings)),
      observations(as_seen_by(config.observations, {settings.network})) {
  require_one_choice(config.actions);
  require(!config.actions.continuous(),
          "pqn needs a choice among actions, but the task's are continuous: use ppo, sac or td3");
  check(settings.epsilon, "epsilon");
  check(observations, config.actions);
  refuse_dqn_options(settings.network, "pqn");
  network =
      q_network(observations, {observations, settings.frames}, settings.network, config.actions);
  refuse_idle_reader(settings.network, network, "network");
  rollout = RolloutShape::of(settings, network.state_size());
  policy = narrowed({observations, config.actions, settings.frames, settings.network});
}

NetworkCost PqnPlan::network_cost() const { return cost_on_policy(network, rollout); }

std::map<std::string, Network> networks_of(const AgentConfig& config) {
  const auto& [settings, observations, actions, members, sharing] = config;
  if (is_in_groups(config)) {
    std::map<std::string, Network> all;
    const std::vector<AgentConfig> groups = GroupConfigs(config).configs;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      for (auto& [name, network] : networks_of(groups[i]))
        all[fmt::format("groups.{}.{}", i, name)] = std::move(network);
    }
    return all;
  }
  if (const auto* choice = std::get_if<ActorCriticVariant>(&settings)) {
    const ActorCriticPlan plan(choice->algorithm, observations, actions, *choice);
    return {{"actor", plan.actors}, {"critic", plan.critics.network}};
  }
  if (std::holds_alternative<PpoSettings>(settings)) return {{"network", PpoPlan(config).network}};
  if (std::holds_alternative<PqnSettings>(settings)) return {{"network", PqnPlan(config).network}};
  return {{"network", DqnPlan(observations, actions, std::get<DqnSettings>(settings)).network}};
}

}  // namespace qflint
