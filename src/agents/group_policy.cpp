#include "agents/group_policy.h"

#include "nn/architecture.h"
#include "nn/weights.h"

namespace qflint {
namespace {

/// Adds a network of one input and one output, under a prefix.
void add_actor(Network& team, const Network& actor, const Port& port, const std::string& prefix) {
  const auto first = static_cast<ValueId>(team.nodes().size());
  for (Node node : actor.nodes()) {
    for (ValueId& input : node.inputs) input += first;
    if (node.is_input()) {
      team.add_input(port.name, port.shape);
    } else {
      team.add(prefix + node.name, node.layer, node.inputs, node.name);
    }
  }
  team.add_output(first + actor.outputs()[0]);
}

}  // namespace

std::shared_ptr<const PolicyModel> join_groups(const AgentConfig& team,
                                               const std::vector<int>& groups,
                                               const Models& actors) {
  PolicySettings settings = actors[0]->settings;
  settings.observation = as_seen_by(team.observations, {});
  settings.action = team.actions;
  settings.network.inputs.clear();
  settings.groups = groups;
  settings.own_episodes = !team_of(team.settings).vdn;

  const Frames frames = settings.network_frames();
  Network network;
  for (std::size_t i = 0; i < actors.size(); ++i) {
    const bool alone = actors.size() == 1;
    add_actor(network, actors[i]->network, alone ? frames.parts()[0].port : frames.shares()[i],
              alone ? "" : fmt::format("actors.{}.", i));
  }
  std::vector<float> block(network.size());
  std::vector<float> statistics;
  std::vector<float> scales;
  std::vector<float> log_std;
  for (std::size_t i = 0; i < actors.size(); ++i) {
    const PolicyModel& actor = *actors[i];
    copy_in_order(actor.network, actor.block(), network.part({&network.outputs()[i], 1}), block);
    const auto middle = actor.normalisation.begin() + std::ssize(actor.normalisation) / 2;
    statistics.insert(statistics.end(), actor.normalisation.begin(), middle);
    scales.insert(scales.end(), middle, actor.normalisation.end());
    log_std.insert(log_std.end(), actor.log_std.begin(), actor.log_std.end());
  }
  statistics.insert(statistics.end(), scales.begin(), scales.end());
  return std::make_shared<PolicyModel>(settings, network, block, statistics, log_std);
}

}  // namespace qflint
