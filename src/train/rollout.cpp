#include "train/rollout.h"

#include <algorithm>
#include <utility>

#include "agents/learner.h"
#include "core/require.h"
#include "core/space.h"
#include "kernels/math/philox.h"

namespace qflint {

std::uint64_t environment_seed(std::int64_t run_seed, int index, std::int64_t start) {
  const kernels::RandomBits bits = random_bits(run_seed, kernels::Stream::seeds, start, index);
  return std::uint64_t{bits.x} << 32 | bits.y;
}

Rollout::Rollout(const EnvFactory& make_env, int environments, std::int64_t seed)
    : seed_(seed), observations_(environments), actions_(environments), transitions_(environments) {
  for (int i = 0; i < environments; ++i) {
    std::unique_ptr<Env> env = make_env();
    require(env != nullptr, "the environment factory returned null");
    if (i == 0) check(space_ = env->observation_space());
    const Observation first = env->reset(environment_seed(seed, i));
    lanes_.push_back({std::move(env), {first}});
    // A lane takes its memory now, so that no step has to.
    Lane& lane = lanes_.back();
    constexpr std::size_t text_bytes = 4096;  // Lengths vary, and few texts will outgrow this.
    lane.copy = {space_, text_bytes, first.mask().size()};
    lane.episode.returns.reserve(lane.env->action_space().agents.size() + 1);
  }
  tally_ = Tally(team_size());
}

std::span<const Transition> Rollout::step(Agent& agent) {
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    Lane& lane = lanes_[i];
    if (lane.latest.terminated || lane.latest.truncated) lane.latest = {lane.env->reset({})};
    observations_[i] = lane.copy.keep(lane.latest.observation, space_);
  }
  agent.act(observations_, actions_, {});
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    if (lanes_[i].hosted != nullptr) lanes_[i].hosted->send(actions_[i]);
  }
  for (std::size_t i = 0; i < lanes_.size(); ++i) {
    Lane& lane = lanes_[i];
    const Step& step = lane.latest = lane.env->step(actions_[i]);
    transitions_[i] = {observations_[i], actions_[i],    step.reward,  step.observation,
                       step.terminated,  step.truncated, step.rewards, step.terminations};
    if (lane.hosted != nullptr && lane.hosted->restarted()) {
      transitions_[i].skipped = true;
      lane.episode = {};
      continue;
    }
    if (lane.hosted != nullptr && lane.has_one_choice) {
      Learner::of(agent).watch_rewards(static_cast<int>(i), step.rewards);
      transitions_[i].rewards = {};
    }
    lane.episode.add(step);
    if (step.terminated || step.truncated) tally_.take(lane.episode, *lane.env);
  }
  return transitions_;
}

std::optional<Score> Rollout::take_score() {
  return std::exchange(tally_, Tally(team_size())).score();
}

int Rollout::team_size() const {
  const Lane& lane = lanes_.front();
  return lane.hosted != nullptr ? lane.hosted->team_size() : agent_count(lane.env->action_space());
}

void RolloutState::visit(const Archive& archive) {
  archive.flag("restorable", restorable);
  archive.ragged("states", lanes, &Lane::env);
  archive.column("ended", lanes, &Lane::ended);
  archive.ragged("observations", lanes, &Lane::observation);
  archive.ragged("masks", lanes, &Lane::mask);
  archive.ragged("returns", lanes, &Lane::returns);
  archive.column("lengths", lanes, &Lane::length);
  archive.column("invalid", lanes, &Lane::invalid, {.low = -1});
  tally.visit(archive.in("tally"));
}

RolloutState Rollout::save_state() const {
  RolloutState state = {.lanes = {}, .tally = tally_};
  for (const Lane& lane : lanes_) {
    const Observation& latest = lane.latest.observation;
    RolloutState::Lane& saved = state.lanes.emplace_back();
    saved.ended = lane.latest.terminated || lane.latest.truncated;
    saved.observation = to_bytes(latest, space_);
    saved.mask.assign(latest.mask().begin(), latest.mask().end());
    saved.returns = lane.episode.returns;
    saved.length = lane.episode.length;
    saved.invalid = lane.episode.invalid.value_or(-1);
    std::optional<std::string> own = lane.env->save_state();
    state.restorable = state.restorable && own.has_value();
    saved.env = std::move(own).value_or("");
  }
  return state;
}

std::optional<std::string> Rollout::restore_state(const RolloutState& state, std::int64_t steps) {
  tally_ = state.tally;
  if (steps == 0) return {};  // They are where their seeds put them.
  try {
    require(state.restorable, "they cannot save their state");
    for (std::size_t i = 0; i < lanes_.size(); ++i) restore_lane(lanes_[i], state.lanes[i]);
    return {};
  } catch (const InputError& error) {
    for (int i = 0; i < std::ssize(lanes_); ++i) {
      lanes_[i].latest = {lanes_[i].env->reset(environment_seed(seed_, i, steps))};
      lanes_[i].episode = {};
    }
    return fmt::format("the environments start new episodes ({})", error.what());
  }
}

void Rollout::restore_lane(Lane& lane, const RolloutState::Lane& saved) {
  ObservationCopy restored;
  const Observation observation = restored.restore(saved.observation, saved.mask, space_);
  check(observation, space_);
  lane.env->restore_state(saved.env);
  lane.restored = std::move(restored);
  lane.latest = {.observation = observation, .truncated = saved.ended};
  lane.episode.returns = saved.returns;
  lane.episode.length = saved.length;
  if (saved.invalid >= 0) lane.episode.invalid = saved.invalid;
}

}  // namespace qflint
