#include "policy/model.h"

#include <algorithm>
#include <utility>

#include "core/declarations.h"
#include "core/require.h"
#include "core/space.h"
#include "kernels/devices.h"
#include "nn/weights.h"
#include "policy/team.h"

namespace qflint {
namespace {

std::vector<float> slice(std::span<const float> values, int start, int size) {
  return {values.begin() + start, values.begin() + start + size};
}

}  // namespace

Settings declare(PolicySettings& settings) {
  Settings list;
  list.nest("observation", declare(settings.observation));
  list.nest("action", declare(settings.action));
  list.nest("frames", declare(settings.frames));
  list.nest("network", declare(settings.network));
  list.add("normalise", settings.normalise, "Whether observations are normalised.");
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

Policy::Model::Model(PolicySettings policy_settings, std::span<const float> block,
                     std::span<const float> statistics)
    : settings(std::move(policy_settings)),
      layouts(lay_out(settings)),
      memory(kernels::open_inference_device()->allocate(block.size_bytes())),
      normalisation(statistics.begin(), statistics.end()) {
  settings.observation.goal.reset();
  settings.observation.vocabulary = known_words(settings.observation);
  std::ranges::copy(block, static_cast<float*>(memory.get()));
}

std::vector<Tensor> Policy::Model::tensors() const {
  std::vector<Tensor> all = export_weights(layouts, parameters());
  if (settings.normalise)
    all.push_back({normalisation_tensor, {2, std::ssize(normalisation) / 2}, normalisation});
  return all;
}

std::shared_ptr<const Policy::Model> Policy::Model::actor(int agent) const {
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
  return std::make_shared<Model>(
      own, parameters().subspan(layouts.start(agent), layouts[agent].size()), statistics);
}

}  // namespace qflint
