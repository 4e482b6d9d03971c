#include "agents/exploring_actors.h"

#include <algorithm>

#include "core/bounds.h"
#include "kernels/math/gaussian.h"
#include "nn/normaliser.h"

namespace qflint {

ExploringActors::ExploringActors(kernels::Device& device, const ActorCriticPlan& plan,
                                 Recorder& recorder, const float* actors, const float* critics)
    : team_(plan.team),
      space_(plan.policy.action),
      settings_(plan.settings.noise),
      seed_(plan.settings.seed),
      gaussian_(plan.algorithm == ActorCritic::Algorithm::sac),
      head_size_(team_.action_size * (gaussian_ ? 2 : 1)),
      heads_(static_cast<std::size_t>(plan.settings.environments) * head_size_),
      noise_(static_cast<std::size_t>(plan.settings.environments) * team_.action_size),
      actions_(noise_.size()),
      batch_(device, recorder, plan.settings.environments),
      device_heads_(device, heads_.size()) {
  const int rows = plan.settings.environments;
  Pass::Ends ends = {batch_.views()};
  if (!plan.shared.features.empty()) {
    passes_.emplace_back(device, plan.shared.in_critics, rows, ends, critics)
        .offer_outputs(plan.shared.features, ends.inputs);
  }
  ends.outputs = outputs_of(team_, {device_heads_.data(), head_size_});
  passes_.emplace_back(device, plan.actors, rows, ends, actors);
  forward_ = device.record([&] {
    for (Pass& pass : passes_) pass.forward(rows);
  });
}

void ExploringActors::act(std::span<const Observation> observations,
                          std::span<const float> statistics, Mood mood, std::span<Action> actions) {
  if (mood.random_share < 1) {
    for (int i = 0; i < std::ssize(observations); ++i) {
      normalise(statistics, batch_.set(i, observations[i]));
    }
    batch_.upload();
    forward_->launch();
    device_heads_.download(heads_);
  }
  for (std::size_t i = 0; i < observations.size(); ++i) {
    const std::size_t first = i * team_.action_size;
    const bool random = kernels::uniform_unit(bits(first).w) < mood.random_share;
    for (int column = 0; column < team_.action_size; ++column) {
      const double unit = random ? 2 * kernels::uniform_unit(bits(first + column).z) - 1
                                 : unit_action(i, column, mood.noise_scale);
      actions_[first + column] = from_unit(space_, column, unit);
    }
    actions[i] = std::span(actions_).subspan(first, team_.action_size);
  }
  // Acting greedily leaves the exploration to come as it was.
  if (mood.random_share > 0 || mood.noise_scale > 0) ++draws_;
}

void ExploringActors::end_episode(std::size_t environment) {
  std::fill_n(&noise_[environment * team_.action_size], team_.action_size, 0.0);
}

void ExploringActors::visit(const Archive& archive) {
  archive.number("draws", draws_);
  archive.array("noise", noise_);
}

kernels::RandomBits ExploringActors::bits(std::size_t index) const {
  return random_bits(seed_, kernels::Stream::exploration, draws_,
                     static_cast<std::uint32_t>(index));
}

double ExploringActors::unit_action(std::size_t environment, int column, double noise_scale) {
  const float* head = &heads_[environment * head_size_ + column];
  const std::size_t index = environment * team_.action_size + column;
  if (noise_scale == 0) return gaussian_ ? std::tanh(head[0]) : head[0];

  const float normal = kernels::standard_normal(bits(index));
  if (gaussian_) return kernels::squash(head[0], head[team_.action_size], normal).action;
  // Gaussian noise is the Ornstein-Uhlenbeck process that forgets everything at once.
  const double theta = settings_.kind == NoiseSettings::Kind::gaussian ? 1 : settings_.theta;
  noise_[index] += settings_.sigma * normal - theta * noise_[index];
  return head[0] + noise_scale * noise_[index];
}

}  // namespace qflint
