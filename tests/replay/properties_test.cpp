// Random play into random replays, against plain lists of episodes that forget nothing.

// Debian 12's RapidCheck needs this first, from GCC 13 on.
#include <cstdint>
// clang-format off
#include <rapidcheck.h>
// clang-format on
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <sstream>

#include "qflint/replay.hpp"
#include "support/devices.h"

namespace qflint {
namespace {

constexpr int actions = 3;
constexpr int places = 7;

/// A number that no other observation has, the achieved goal and the desired one.
using Frame = std::array<float, 3>;
using Mask = std::array<std::uint8_t, actions>;

struct Episode {
  int start;  ///< How many observations its environment had before it.
  std::vector<Frame> frames;
  std::vector<float> rewards = {};
  bool ended = false;
  bool terminated = false;

  [[nodiscard]] int steps() const { return static_cast<int>(rewards.size()); }
};

int action_after(const Frame& frame) { return static_cast<int>(frame[0]) % actions; }

Mask mask_of(const Frame& frame) {
  Mask mask = {1, 1, 1};
  mask[(action_after(frame) + 1) % actions] = 0;
  return mask;
}

/// A step that may be sampled.
struct Held {
  const Episode* episode;
  int step;
  int first_kept;  ///< The episode's first observation that is not overwritten.
};

class Model {
 public:
  explicit Model(const ReplayOptions& options)
      : options_(options), episodes_(options.environments) {}

  /// Makes a step from the digits of `event`, and gives it to the replay too.
  void play(int event, Replay& replay) {
    const auto take = [&](int count) { return std::exchange(event, event / count) % count; };
    const int environment = take(options_.environments);
    std::vector<Episode>& episodes = episodes_[environment];
    const bool abandoned = take(16) == 15;
    if (episodes.empty() || episodes.back().ended || abandoned) {
      if (!episodes.empty()) episodes.back().ended = true;
      episodes.push_back(
          {observations(episodes), {{++last_number_, -1, static_cast<float>(take(2 * places))}}});
    }
    Episode& episode = episodes.back();
    const Frame now = episode.frames.back();
    const Frame next = {++last_number_, static_cast<float>(take(places)), now[2]};
    const bool truncated = take(12) == 11;
    episode.terminated = take(12) == 11 || next[1] == next[2];
    episode.ended = episode.terminated || truncated;
    episode.frames.push_back(next);
    episode.rewards.push_back(static_cast<float>(take(9) - 4));
    const Mask mask = mask_of(now);
    const Mask next_mask = mask_of(next);
    replay.add({Observation(now).with_mask(mask), action_after(now), episode.rewards.back(),
                Observation(next).with_mask(next_mask), episode.terminated, truncated},
               environment);
  }

  /// By the number of their observation.
  [[nodiscard]] std::map<float, Held> held() const {
    const auto ring = static_cast<int>(options_.replay.capacity / options_.environments);
    std::map<float, Held> result;
    for (const std::vector<Episode>& episodes : episodes_) {
      for (const Episode& episode : episodes) {
        const int first_kept = std::max(0, observations(episodes) - ring - episode.start);
        for (int step = 0; step < episode.steps(); ++step) {
          const bool complete =
              episode.ended || (!hindsight() && step + options_.replay.n_step <= episode.steps());
          if (complete && std::max(0, step + 1 - options_.frames.stack) >= first_kept) {
            result[episode.frames[step][0]] = {&episode, step, first_kept};
          }
        }
      }
    }
    return result;
  }

  /// Checks every row, and gives the numbers of their observations.
  [[nodiscard]] std::set<float> check(const Batch& batch) const {
    const std::map<float, Held> steps = held();
    std::set<float> numbers;
    for (int row = 0; row < batch.rows; ++row) {
      const std::vector<float> stack = row_of(batch.observations, batch, row);
      const float number = stack[stack.size() - 3];
      RC_ASSERT(steps.contains(number));
      check_row(batch, row, steps.at(number), stack.back());
      numbers.insert(number);
    }
    return numbers;
  }

 private:
  static int observations(const std::vector<Episode>& episodes) {
    return episodes.empty() ? 0 : episodes.back().start + episodes.back().steps() + 1;
  }

  template <class T>
  static std::vector<T> row_of(const std::vector<T>& all, const Batch& batch, int row) {
    const std::ptrdiff_t size = std::ssize(all) / batch.rows;
    return {all.begin() + row * size, all.begin() + (row + 1) * size};
  }

  [[nodiscard]] bool hindsight() const { return options_.replay.hindsight != Hindsight::none; }

  [[nodiscard]] std::set<float> possible_goals(const Held& at) const {
    const Episode& episode = *at.episode;
    if (!hindsight()) return {episode.frames[0][2]};
    int first = options_.replay.hindsight == Hindsight::final ? episode.steps() : at.step + 1;
    if (options_.replay.hindsight == Hindsight::episode) first = at.first_kept + 1;
    std::set<float> goals;
    for (int i = first; i <= episode.steps(); ++i) goals.insert(episode.frames[i][1]);
    return goals;
  }

  [[nodiscard]] std::vector<float> stack_at(const Episode& episode, int last, float goal) const {
    std::vector<float> stack;
    for (int i = last + 1 - options_.frames.stack; i <= last; ++i) {
      const Frame frame = i < 0 ? Frame{} : Frame{episode.frames[i][0], episode.frames[i][1], goal};
      stack.insert(stack.end(), frame.begin(), frame.end());
    }
    return stack;
  }

  /// With a gamma of a half and whole rewards, every sum is exact.
  void check_row(const Batch& batch, int row, const Held& at, float goal) const {
    const Episode& episode = *at.episode;
    RC_ASSERT(possible_goals(at).contains(goal));
    float total = 0;
    float discount = 1;
    int end = at.step;
    while (discount > 0 && end < std::min(episode.steps(), at.step + options_.replay.n_step)) {
      float reward = episode.rewards[end++];
      bool terminated = episode.terminated && end == episode.steps();
      if (hindsight()) {
        const Frame& frame = episode.frames[end];
        reward = frame[1] == goal ? 0 : -1;
        terminated = frame[1] == goal || (terminated && frame[1] != frame[2]);
      }
      total += discount * reward;
      discount = terminated ? 0 : discount / 2;
    }
    RC_ASSERT(batch.returns[row] == total);
    RC_ASSERT(batch.discounts[row] == discount);
    RC_ASSERT(batch.actions[row] == action_after(episode.frames[at.step]));
    RC_ASSERT(row_of(batch.observations, batch, row) == stack_at(episode, at.step, goal));
    RC_ASSERT(row_of(batch.next_observations, batch, row) == stack_at(episode, end, goal));
    RC_ASSERT(
        std::ranges::equal(row_of(batch.next_masks, batch, row), mask_of(episode.frames[end])));
  }

  ReplayOptions options_;
  std::vector<std::vector<Episode>> episodes_;
  float last_number_ = 0;
};

int pick(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }

void agrees_with_the_model(Sampler sampler, const ComputeSettings& compute) {
  ReplayOptions options = {
      .environments = pick(1, 3), .gamma = 0.5, .batch_size = 32, .compute = compute};
  options.frames.stack = pick(1, 4);
  options.replay = {.n_step = pick(1, 4), .sampler = sampler, .hindsight_share = 1};
  options.replay.hindsight = static_cast<Hindsight>(std::max(0, pick(-2, 3)));
  options.replay.capacity =
      (options.frames.stack + options.replay.n_step) * options.environments + pick(0, 24);
  const Goal goal = {.size = 1, .achieved = 1, .desired = 2};
  Replay replay({.shape = {3}, .goal = goal}, {.count = actions, .masked = true}, options);
  Model model(options);

  // Long stretches without a sample make the store's queued writes overwrite each other.
  const int sample_every = pick(5, 150);
  const auto events = *rc::gen::scale(
      2, rc::gen::container<std::vector<int>>(rc::gen::resize(100, rc::gen::inRange(0, 1 << 30))));
  int steps = 0;
  for (const int event : events) {
    model.play(event, replay);
    RC_ASSERT(replay.size() == std::ssize(model.held()));
    if (++steps % sample_every == 0 && replay.size() > 0)
      RC_ASSERT(!model.check(replay.sample()).empty());
  }

  // Each of at most 48 steps is missed by 100 batches with a chance below 1e-10.
  std::set<float> seen;
  for (int draw = 0; draw < 100 && std::ssize(seen) < replay.size(); ++draw)
    seen.merge(model.check(replay.sample()));
  RC_ASSERT(std::ssize(seen) == replay.size());
}

/// rc::check would take its seed from the environment, or else at random.
void check_property(Sampler sampler, const ComputeSettings& compute) {
  rc::detail::TestParams parameters;
  parameters.seed = 1 + static_cast<int>(sampler);
  parameters.maxSuccess = 100;
  rc::detail::TestListenerAdapter silent;
  const auto property = rc::detail::toProperty([&] { agrees_with_the_model(sampler, compute); });
  const auto result = rc::detail::checkProperty(property, {}, parameters, silent, {});
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

QFLINT_ON_MAIN_DEVICES(ReplayProperty);

TEST_P(ReplayProperty, Uniform) { check_property(Sampler::uniform, compute()); }
TEST_P(ReplayProperty, Proportional) { check_property(Sampler::proportional, compute()); }
TEST_P(ReplayProperty, SemiStochastic) { check_property(Sampler::semi_stochastic, compute()); }

}  // namespace
}  // namespace qflint
