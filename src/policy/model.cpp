#include "policy/model.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/declarations.h"
#include "core/require.h"
#include "core/space.h"
#include "kernels/host.h"
#include "nn/weights.h"
#include "policy/team.h"

namespace qflint {
namespace {

std::vector<float> slice(std::span<const float> values, int start, int size) {
  return {values.begin() + start, values.begin() + start + size};
}

/// What a layer's tensors do not show. Padding at the far edges shows in the size of the output.
std::array<int, 6> geometry(const LayerLayout& layer) {
  const kernels::ConvolutionShape shape = layer.convolution.value_or(kernels::ConvolutionShape{});
  return {shape.stride_y, shape.stride_x,      shape.pad_top,
          shape.pad_left, shape.output_height, shape.output_width};
}

/// For networks whose tensors have the same shapes.
void require_same_layers(const Layout& policy, const Layout& agent) {
  for (std::size_t i = 0; i < agent.layers().size(); ++i) {
    const LayerLayout& given = policy.layers()[i];
    const LayerLayout& own = agent.layers()[i];
    const std::size_t number = i + (agent.text() ? 2 : 0);
    require(given.activation == own.activation,
            "the activation of layers.{} is {} in the policy, but {} in the agent", number,
            activation_name(given.activation), activation_name(own.activation));
    require(geometry(given) == geometry(own),
            "the stride, the padding or the output's size of layers.{} is not the agent's", number);
  }
  const auto head = [](const Layout& layout) {
    const kernels::Factors factors = layout.factors().value_or(kernels::Factors{});
    return std::pair(layout.dueling(), std::to_array(factors.sizes));
  };
  require(head(policy) == head(agent),
          "the policy's head is not the agent's: compare network.dueling and network.factored");
}

}  // namespace

Settings declare(PolicySettings& settings) {
  Settings list;
  list.nest("observation", declare(settings.observation));
  list.nest("action", declare(settings.action));
  list.nest("frames", declare(settings.frames));
  list.nest("network", declare(settings.network));
  list.add("normalise", settings.normalise, "Whether observations are normalised.");
  list.add("int8", settings.int8, "Whether weights have 8 bits.");
  return list;
}

Layouts lay_out(const PolicySettings& settings) {
  check(settings.observation, settings.action);
  Layouts layouts;
  if (!settings.action.continuous()) {
    require(!settings.normalise, "only continuous actions come with normalised observations");
    layouts.add({stack_shape(settings.observation, settings.frames), settings.network,
                 settings.action.count, Activation::identity, settings.action.factors});
    return layouts;
  }
  require(!settings.network.dueling, "an actor has no dueling head");
  const Team team(settings.observation, settings.action, settings.frames);
  for (const Share& share : team.shares) {
    layouts.add(
        {{.width = share.observation_size}, settings.network, share.action_size, Activation::tanh});
  }
  return layouts;
}

PolicyModel::PolicyModel(PolicySettings policy_settings, std::span<const float> block,
                         std::span<const float> statistics)
    : settings(std::move(policy_settings)),
      layouts(lay_out(settings)),
      normalisation(statistics.begin(), statistics.end()) {
  settings.observation.goal.reset();
  settings.observation.compact = false;
  settings.observation.vocabulary = known_words(settings.observation);
  if (settings.int8) {
    for (const Layout& layout : layouts.networks()) {
      quantised.emplace_back(layout, block.subspan(layouts.start(quantised.size())));
    }
  } else {
    memory = kernels::allocate_on_host(block.size_bytes());
    std::ranges::copy(block, static_cast<float*>(memory.get()));
  }
}

std::vector<float> PolicyModel::block() const {
  if (!settings.int8) return {parameters(), parameters() + layouts.size()};
  std::vector<float> expanded(layouts.size());
  for (std::size_t i = 0; i < quantised.size(); ++i) {
    quantised[i].expand(layouts[i], std::span(expanded).subspan(layouts.start(i)));
  }
  return expanded;
}

std::vector<float> PolicyModel::block_for(const Layouts& others) const {
  std::vector<float> imported = import_weights(others, export_weights(layouts, block()));
  for (std::size_t i = 0; i < others.networks().size(); ++i) {
    require_same_layers(layouts[i], others[i]);
  }
  return imported;
}

bool PolicyModel::finite() const {
  return all_finite(normalisation) && (settings.int8 || all_finite({parameters(), layouts.size()}));
}

std::vector<Tensor> PolicyModel::tensors() const {
  std::vector<Tensor> all = export_weights(layouts, block());
  if (settings.normalise)
    all.push_back({normalisation_tensor, {2, std::ssize(normalisation) / 2}, normalisation});
  return all;
}

std::shared_ptr<const PolicyModel> PolicyModel::in_int8() const {
  require(finite(), "cannot quantise a policy that has diverged: a weight is not finite");
  PolicySettings own = settings;
  own.int8 = true;
  auto model = std::make_shared<PolicyModel>(own, block(), normalisation);
  model->notes = notes;
  return model;
}

std::shared_ptr<const PolicyModel> PolicyModel::actor(std::int64_t agent) const {
  const int agents = agent_count(settings.action);
  require(agent >= 0 && agent < agents, "agent {} is not among 0 to {}", agent, agents - 1);
  if (agents == 1) return std::make_shared<PolicyModel>(*this);
  const Team team(settings.observation, settings.action, settings.frames);
  const Share& share = team.shares[agent];
  PolicySettings own = settings;
  own.observation = {.shape = {share.observation_size}};
  own.action = {.low = slice(settings.action.low, share.action_start, share.action_size),
                .high = slice(settings.action.high, share.action_start, share.action_size)};
  std::vector<float> statistics;
  for (int row = 0; settings.normalise && row < 2; ++row) {
    const std::vector<float> part =
        slice(normalisation, row * team.observation_size + share.observation_start,
              share.observation_size);
    statistics.insert(statistics.end(), part.begin(), part.end());
  }
  const std::vector<float> all = block();
  return std::make_shared<PolicyModel>(
      own, std::span(all).subspan(layouts.start(agent), layouts[agent].size()), statistics);
}

}  // namespace qflint
