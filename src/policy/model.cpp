#include "policy/model.h"

#include <algorithm>
#include <cfloat>
#include <utility>

#include "core/declarations.h"
#include "core/parts.h"
#include "kernels/host.h"
#include "nn/architecture.h"
#include "nn/graph.h"
#include "nn/settings.h"
#include "nn/weights.h"
#include "policy/team.h"

namespace qflint {
namespace {

std::vector<float> slice(std::span<const float> values, int start, int size) {
  return {values.begin() + start, values.begin() + start + size};
}

/// Checks that the settings are valid for a policy, and returns its network's frame layout.
Frames checked_frames(const PolicySettings& settings) {
  check(settings.observation, settings.action);
  Frames frames(settings.observation, settings.frames);
  if (settings.action.continuous()) Team(settings.observation, settings.action, frames);
  require(!settings.stochastic || agent_count(settings.action) == 1 || !settings.groups.empty(),
          "a stochastic policy has one agent, or groups");
  require(!settings.groups.empty() ||
              (settings.observation.state == 0 && std::ranges::count(settings.action.choices, 0) ==
                                                      std::ssize(settings.action.choices)),
          "the policy of a team with choices or a state needs groups");
  require(!settings.normalise || frames.vector_size() > 0,
          "normalise is for vectors of floats, and the observations have none");
  return settings.network_frames();
}

/// FLT_MAX clips no finite float, and unlike infinity it can be written as JSON.
double storable(double limit) { return std::min<double>(limit, FLT_MAX); }

}  // namespace

std::optional<Groups> PolicySettings::grouped() const {
  if (groups.empty()) return {};
  return Groups(observation, action, groups);
}

Frames PolicySettings::network_frames() const {
  const std::optional<Groups> team = grouped();
  return {team ? team->seen : observation, frames};
}

std::size_t PolicySettings::log_std_size() const {
  const std::optional<Groups> team = grouped();
  return !stochastic ? 0 : team ? team->real_starts.back() : action.low.size();
}

Settings declare(PolicySettings& settings) {
  Settings list;
  list.nest("observation", declare(settings.observation));
  list.nest("action", declare(settings.action));
  list.nest("frames", declare(settings.frames));
  list.nest("network", declare(settings.network));
  list.nest("network", declare_distribution(settings.network));
  list.only_if({"network.distribution"},
               {"network.distribution", "is not none",
                differs(settings.network.distribution, Distribution::none)});
  declare_normalise(list, settings.normalise, settings.normalise_limit);
  list.add("int8", settings.int8, "Whether weights are int8.");
  list.add("stochastic", settings.stochastic, "Whether outputs parameterise a distribution.");
  list.only_if({"stochastic"}, {"stochastic", "is true", equals(settings.stochastic, true)});
  list.add("groups", settings.groups, {0, max_agents}, max_agents, "Which actor each agent has.");
  list.add("own_episodes", settings.own_episodes, "Whether an absent agent's hidden state resets.");
  list.only_if({"groups", "own_episodes"},
               {"groups", "is not empty", [&settings] { return !settings.groups.empty(); }});
  return list;
}

PolicySettings narrowed(PolicySettings settings) {
  ObservationSpace& space = settings.observation;
  if (space.parts.empty()) return settings;
  space.parts = choose_parts(space, settings.network.inputs, "inputs");
  if (!has_text(space)) space.vocabulary.clear();
  const auto is_pixels = [](const PartSpace& part) {
    return is_image(part) && part.type == ElementType::uint8;
  };
  if (std::ranges::none_of(space.parts, is_pixels))
    settings.frames = {.stack = settings.frames.stack};
  settings.normalise = settings.normalise && Frames(space, settings.frames).vector_size() > 0;
  return settings;
}

Network network_of(const PolicySettings& settings) {
  const Frames frames = checked_frames(settings);
  require(settings.groups.empty(), "a policy that has groups needs its graph");
  const auto& [space, actions] = std::tie(settings.observation, settings.action);
  return actions.continuous()
             ? actor_network(space, frames, settings.network, actions, "network").network
             : q_network(space, frames, settings.network, actions);
}

Network network_of(const PolicySettings& settings, const Value& graph) {
  const Frames frames = checked_frames(settings);
  std::vector<Port> ports = frames.shares();
  for (const FramePart& part : frames.parts()) {
    if (frames.shares().empty()) ports.push_back(part.port);
  }
  Network network = read_graph(graph, ports);

  const ActionSpace& actions = settings.action;
  std::vector<int> sizes = actions.agents;
  if (sizes.empty()) sizes = {actions.count + static_cast<int>(actions.low.size())};
  if (const std::optional<Groups> groups = settings.grouped()) {
    sizes.resize(groups->members.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = groups->share_of(i).action_size;
  }
  const auto size_of_output = [&](ValueId output) { return network[output].shape.size(); };
  require(std::ranges::equal(network.outputs(), sizes, {}, size_of_output),
          "its graph's outputs are not of the size of its actions");
  return network;
}

PolicyModel::PolicyModel(PolicySettings policy_settings, Network graph,
                         std::span<const float> block, std::span<const float> statistics,
                         std::span<const float> log_deviations)
    : settings(std::move(policy_settings)),
      network(std::move(graph)),
      normalisation(statistics.begin(), statistics.end()),
      log_std(log_deviations.begin(), log_deviations.end()) {
  require(log_std.size() == settings.log_std_size(),
          "a stochastic policy has a log_std for each real value");
  const int vectors = settings.network_frames().vector_size();
  require(std::ssize(normalisation) == (settings.normalise ? 2 * vectors : 0),
          "a policy that normalises has a mean and a scale for each value");
  settings.normalise_limit = storable(settings.normalise_limit);
  settings.observation.goal.reset();
  settings.observation.compact = false;
  settings.observation.vocabulary = known_words(settings.observation);
  if (settings.int8) {
    quantised = std::make_shared<QuantisedNetwork>(network, block);
  } else {
    memory = kernels::allocate_on_host(block.size_bytes());
    std::ranges::copy(block, static_cast<float*>(memory.get()));
  }
}

std::vector<float> PolicyModel::block() const {
  if (settings.int8) return quantised->expand(network);
  return {parameters(), parameters() + network.size()};
}

std::vector<float> PolicyModel::block_for(const PolicySettings& agent, const Network& other) const {
  require(settings.observation.vocabulary == known_words(agent.observation),
          "the policy's vocabulary is not the agent's");
  require(settings.groups == agent.groups,
          "the policy's agents share weights otherwise than the agent's");
  require(settings.normalise == agent.normalise,
          "the policy has normalise = {}, and the agent has not", settings.normalise);
  require(!settings.normalise || settings.normalise_limit == storable(agent.normalise_limit),
          "the policy has normalise_limit = {}, and the agent has {}", settings.normalise_limit,
          agent.normalise_limit);
  if (const std::optional<std::string> difference = first_difference(network, other)) {
    refuse("the policy's network is not the agent's: {}", *difference);
  }
  return block();
}

bool PolicyModel::finite() const {
  if (!all_finite(normalisation) || !all_finite(log_std)) return false;
  return settings.int8 || all_finite({parameters(), network.size()});
}

std::vector<Tensor> PolicyModel::tensors() const {
  std::vector<Tensor> all = export_weights(network, block());
  if (settings.normalise)
    all.push_back({normalisation_tensor, {2, std::ssize(normalisation) / 2}, normalisation});
  if (!log_std.empty()) all.push_back({log_std_tensor, {std::ssize(log_std)}, log_std});
  return all;
}

std::shared_ptr<const PolicyModel> PolicyModel::in_int8() const {
  require(finite(), "cannot quantise a policy that has diverged: a weight is not finite");
  PolicySettings own = settings;
  own.int8 = true;
  auto model = std::make_shared<PolicyModel>(own, network, block(), normalisation, log_std);
  model->notes = notes;
  return model;
}

std::shared_ptr<const PolicyModel> PolicyModel::actor(std::int64_t agent) const {
  const int agents = agent_count(settings.action);
  require(agent >= 0 && agent < agents, "agent {} is not among 0 to {}", agent, agents - 1);
  if (agents == 1) return std::make_shared<PolicyModel>(*this);
  const Team team(settings.observation, settings.action, {settings.observation, settings.frames});
  const Share& share = team.shares[agent];
  PolicySettings own = settings;
  own.observation = {.shape = {share.observation_size}};
  own.action = team.actions_of(static_cast<int>(agent), settings.action);
  own.groups.clear();
  own.own_episodes = false;

  const std::optional<Groups> groups = settings.grouped();
  const std::int64_t actor = groups ? settings.groups[agent] : agent;
  const Frames frames = settings.network_frames();
  const int start =
      frames.shares().empty() ? 0 : static_cast<int>(frames.shares()[actor].start / sizeof(float));
  std::vector<float> statistics;
  for (int row = 0; settings.normalise && row < 2; ++row) {
    const std::vector<float> part =
        slice(normalisation, row * frames.vector_size() + start, share.observation_size);
    statistics.insert(statistics.end(), part.begin(), part.end());
  }
  const std::vector<float> deviations =
      slice(log_std, groups && settings.stochastic ? groups->real_starts[actor] : 0,
            static_cast<int>(own.log_std_size()));

  const Network within = network.part({&network.outputs()[actor], 1});
  const Network alone =
      network_of(own, write_graph(within.compacted(fmt::format("actors.{}.", actor))));
  std::vector<float> weights(alone.size());
  copy_in_order(within, block(), alone, weights);
  return std::make_shared<PolicyModel>(own, alone, weights, statistics, deviations);
}

}  // namespace qflint
