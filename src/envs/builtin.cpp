#include "envs/builtin.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/require.h"
#include "core/space.h"
#include "envs/mean_reward.h"
#include "kernels/math/round.h"

namespace qflint::envs {

namespace {

constexpr std::size_t history_start_bytes = 2 * sizeof(std::uint64_t);

/// The size of a snapshot: the RNG state, the step count, the `running` flag and the task's state.
std::size_t snapshot_bytes(std::size_t task_bytes) {
  return history_start_bytes + sizeof(int) + 1 + kernels::round_up(task_bytes, 4);
}

template <class T>
void append_bytes(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class T>
void take_bytes(std::string_view& bytes, T& value) {
  std::memcpy(&value, bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
}

}  // namespace

BuiltinEnv::BuiltinEnv(ActionSpace actions, int time_limit)
    : actions_(std::move(actions)), clipped_(actions_.low.size()), time_limit_(time_limit) {
  history_.reserve(history_start_bytes + std::min(time_limit, 4096) * action_bytes());
}

Observation BuiltinEnv::reset(std::optional<std::uint64_t> seed) {
  return begin_episode(seed ? Random{.seed = *seed} : episode_.random);
}

Observation BuiltinEnv::begin_episode(Random random) {
  episode_ = {.random = random, .running = true};
  history_.clear();
  append_bytes(history_, random.seed);
  append_bytes(history_, random.draws);
  start(episode_.random);
  if (carries_over()) start_from(episode_, task_state());
  return observe();
}

void BuiltinEnv::start_from(const Episode& episode, std::span<const std::byte> task) {
  episode_ = episode;
  history_.clear();
  append_bytes(history_, episode.random.seed);
  append_bytes(history_, episode.random.draws);
  append_bytes(history_, episode.steps);
  history_.push_back(episode.running ? 1 : 0);
  history_.append(reinterpret_cast<const char*>(task.data()), task.size());
  history_.resize(snapshot_bytes(task.size()));
}

Step BuiltinEnv::step(Action action) {
  require(episode_.running, "{}: call reset before step",
          episode_.steps == 0 ? "no episode has started" : "the episode has ended");
  check(action, actions_);

  for (std::size_t i = 0; i < clipped_.size(); ++i) {
    clipped_[i] = std::clamp(action.values[i], actions_.low[i], actions_.high[i]);
    append_bytes(history_, clipped_[i]);
  }
  if (!actions_.continuous()) append_bytes(history_, action.index);
  action.values = clipped_;

  Outcome outcome = advance(action, episode_.random);
  if (!outcome.rewards.empty()) outcome.reward = mean_reward(outcome.rewards);
  const bool truncated = ++episode_.steps == time_limit_;
  episode_.running = !outcome.terminated && !truncated;
  return {.observation = observe(),
          .reward = outcome.reward,
          .terminated = outcome.terminated,
          .truncated = truncated,
          .success = outcome.success,
          .rewards = outcome.rewards,
          .invalid = outcome.invalid};
}

std::optional<std::string> BuiltinEnv::save_state() const { return history_; }

void BuiltinEnv::restore_state(std::string_view state) {
  if (state.empty()) {
    episode_ = {};
    history_.clear();
    return;
  }
  const bool snapshot = state.size() % 2 == 1 && !task_state().empty();
  const std::size_t start = snapshot ? snapshot_bytes(task_state().size()) : history_start_bytes;
  require(state.size() >= start && (state.size() - start) % action_bytes() == 0,
          "{} bytes are not a state of this environment", state.size());
  const std::string before = history_;
  try {
    take_start(state);
    for (std::vector<float> values(clipped_.size()); !state.empty();) {
      Action action = values;
      for (float& value : values) take_bytes(state, value);
      if (!actions_.continuous()) take_bytes(state, action.index);
      step(action);
    }
  } catch (const InputError& error) {
    restore_state(before);
    refuse("the saved episode cannot be played: {}", error.what());
  }
}

void BuiltinEnv::take_start(std::string_view& state) {
  const bool snapshot = state.size() % 2 == 1;
  std::string_view start = state;
  Episode episode;
  take_bytes(start, episode.random.seed);
  take_bytes(start, episode.random.draws);
  state.remove_prefix(snapshot ? snapshot_bytes(task_state().size()) : history_start_bytes);
  if (!snapshot) return static_cast<void>(begin_episode(episode.random));

  take_bytes(start, episode.steps);
  episode.running = start[0] != 0;
  require(episode.steps >= 0 && episode.steps <= time_limit_ - (episode.running ? 1 : 0),
          "it has had {} steps", episode.steps);
  std::memcpy(task_state().data(), &start[1], task_state().size());
  start_from(episode, task_state());
  check(observe(), observation_space());
}

std::size_t BuiltinEnv::action_bytes() const {
  return actions_.continuous() ? clipped_.size() * sizeof(float) : sizeof(int);
}

}  // namespace qflint::envs
