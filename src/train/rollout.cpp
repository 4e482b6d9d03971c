#include "train/rollout.h"

#include <utility>

#include "core/require.h"
#include "kernels/math/philox.h"

namespace qflint {

std::uint64_t environment_seed(std::int64_t run_seed, int index) {
  const kernels::RandomBits bits = random_bits(run_seed, kernels::Stream::seeds, 0, index);
  return std::uint64_t{bits.x} << 32 | bits.y;
}

Observation Rollout::ObservationCopy::keep(const Observation& observation) {
  const auto copy = [](auto values, auto& kept) {
    kept.assign(values.begin(), values.end());
    return std::span(std::as_const(kept));
  };
  Observation values;
  switch (observation.type()) {
    case ElementType::float32: values = copy(observation.floats(), floats_); break;
    case ElementType::uint8: values = copy(observation.pixels(), pixels_); break;
    case ElementType::text:
      text_.reserve(4096);  // Lengths vary, and few texts will outgrow this.
      values = text_.assign(observation.text());
      break;
  }
  return values.with_mask(copy(observation.mask(), mask_)).with_shape(observation.shape());
}

Rollout::Rollout(const EnvFactory& make_env, int environments, std::int64_t seed)
    : observations_(environments), actions_(environments), transitions_(environments) {
  for (int i = 0; i < environments; ++i) {
    std::unique_ptr<Env> env = make_env();
    require(env != nullptr, "the environment factory returned null");
    const Observation first = env->reset(environment_seed(seed, i));
    lanes_.push_back({std::move(env), {first}});
    // A lane takes its memory now, so that no step has to.
    Lane& lane = lanes_.back();
    lane.copy.keep(first);
    lane.episode.returns.reserve(lane.env->action_space().agents.size() + 1);
  }
}

std::span<const Transition> Rollout::step(Agent& agent) {
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    Lane& lane = lanes_[i];
    if (lane.latest.terminated || lane.latest.truncated) lane.latest = {lane.env->reset({})};
    observations_[i] = lane.copy.keep(lane.latest.observation);
  }
  agent.act(observations_, actions_, {});
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    Lane& lane = lanes_[i];
    const Step& step = lane.latest = lane.env->step(actions_[i]);
    transitions_[i] = {observations_[i], actions_[i],    step.reward,  step.observation,
                       step.terminated,  step.truncated, step.rewards, step.terminations};
    lane.episode.add(step);
    if (step.terminated || step.truncated) tally_.take(lane.episode, *lane.env);
  }
  return transitions_;
}

std::optional<Score> Rollout::take_score() { return std::exchange(tally_, {}).score(); }

}  // namespace qflint
