// Small replays whose every transition is known.
#include <algorithm>
#include <array>
#include <set>

#include "qflint/replay.hpp"
#include "support/devices.h"

namespace qflint {
namespace {

using Values = std::vector<float>;

/// An observation, the next one, and the TD target given the value of the next.
struct Row {
  Values observation, next;
  float target;

  bool operator==(const Row&) const = default;
  bool operator<(const Row& other) const {
    return std::tie(observation, next, target) <
           std::tie(other.observation, other.next, other.target);
  }
  friend std::ostream& operator<<(std::ostream& out, const Row& row) {
    return out << testing::PrintToString(std::tie(row.observation, row.next, row.target));
  }
};
using Rows = std::set<Row>;

/// Every different row that is drawn. A batch is large enough to miss none of a handful.
Rows rows_of(Replay& replay, float next_value) {
  const Batch& batch = replay.sample();
  const std::ptrdiff_t size = std::ssize(batch.observations) / batch.rows;
  Rows rows;
  for (int i = 0; i < batch.rows; ++i) {
    const auto row = [&](const Values& all) {
      return Values(all.begin() + i * size, all.begin() + (i + 1) * size);
    };
    rows.insert({row(batch.observations), row(batch.next_observations),
                 batch.returns[i] + batch.discounts[i] * next_value});
  }
  return rows;
}

enum class End { none, terminated, truncated, both };

/// Steps through `states`, each followed by the goal if there is one.
void play(Replay& replay, const Values& states, const Values& rewards, End end,
          const Values& goal = {}, int environment = 0) {
  const auto observe = [&](std::size_t i) {
    Values values = goal;
    values.insert(values.begin(), states[i]);
    return values;
  };
  for (std::size_t i = 0; i < rewards.size(); ++i) {
    const End now = i + 1 == rewards.size() ? end : End::none;
    replay.add(
        {observe(i), 0, rewards[i], observe(i + 1), now == End::terminated || now == End::both,
         now == End::truncated || now == End::both},
        environment);
  }
}

class ReplayTest : public test::DeviceTest {
 protected:
  static Replay make(ReplayOptions options, const std::optional<Goal>& goal = {}) {
    options.batch_size = 256;
    options.compute = compute();
    options.replay.capacity = std::min<std::int64_t>(options.replay.capacity, 100);
    options.replay.hindsight_share = 1;
    return {{.shape = {goal ? 2 : 1}, .goal = goal}, {.count = 1}, options};
  }

  /// A task whose states are its goals.
  static Goal reach() { return {.size = 1, .achieved = 0, .desired = 1}; }
};

QFLINT_ON_DEVICES(ReplayStore, ReplayTest, test::every_device());

TEST_P(ReplayStore, BootstrapsATruncationButNotATermination) {
  Replay replay = make({.gamma = 0.9});
  play(replay, {1, 2}, {1}, End::truncated);
  play(replay, {3, 4}, {1}, End::terminated);
  play(replay, {5, 6}, {1}, End::both);
  EXPECT_EQ(rows_of(replay, 10), (Rows{{{1}, {2}, 10}, {{3}, {4}, 1}, {{5}, {6}, 1}}));
}

TEST_P(ReplayStore, BootstrapsFromTheFinalObservationAndNotTheReset) {
  Replay replay = make({.gamma = 0.5});
  play(replay, {1, 2}, {1}, End::truncated);
  play(replay, {100, 101}, {0}, End::none);
  EXPECT_EQ(rows_of(replay, 2), (Rows{{{1}, {2}, 2}, {{100}, {101}, 1}}));
}

TEST_P(ReplayStore, ShortensAWindowAtAnEpisodesEnd) {
  Replay replay = make({.gamma = 0.5, .replay = {.n_step = 3}});
  play(replay, {1, 2, 3}, {1, 2}, End::truncated);
  play(replay, {4, 5, 6}, {1, 2}, End::terminated);
  EXPECT_EQ(rows_of(replay, 8), (Rows{{{1}, {3}, 4}, {{2}, {3}, 6}, {{4}, {6}, 2}, {{5}, {6}, 2}}));
}

TEST_P(ReplayStore, KeepsAWindowFromCrossingTheWriteHead) {
  for (const Sampler sampler :
       {Sampler::uniform, Sampler::proportional, Sampler::semi_stochastic}) {
    Replay replay =
        make({.gamma = 0.5, .replay = {.capacity = 5, .n_step = 3, .sampler = sampler}});
    play(replay, {1, 2, 3, 4, 5, 6, 7}, {1, 2, 3, 4, 5, 6}, End::none);
    EXPECT_EQ(rows_of(replay, 8), (Rows{{{3}, {6}, 7.25}, {{4}, {7}, 9}}));
  }
}

TEST_P(ReplayStore, KeepsEnvironmentsApart) {
  Replay replay = make({.environments = 2, .gamma = 0.5, .replay = {.n_step = 2}});
  play(replay, {1, 2}, {1}, End::none, {}, 0);
  play(replay, {11, 12}, {10}, End::none, {}, 1);
  play(replay, {2, 3}, {2}, End::none, {}, 0);
  play(replay, {12, 13}, {20}, End::none, {}, 1);
  EXPECT_EQ(rows_of(replay, 0), (Rows{{{1}, {3}, 2}, {{11}, {13}, 20}}));
}

TEST_P(ReplayStore, StacksZerosBeforeAnEpisodesStart) {
  Replay replay = make({.frames = {.stack = 3}});
  play(replay, {1, 2, 3}, {0, 0}, End::truncated);
  play(replay, {7, 8}, {0}, End::none);
  EXPECT_EQ(
      rows_of(replay, 0),
      (Rows{{{0, 0, 1}, {0, 1, 2}, 0}, {{0, 1, 2}, {1, 2, 3}, 0}, {{0, 0, 7}, {0, 7, 8}, 0}}));
}

TEST_P(ReplayStore, DropsAStackWhoseOldestFrameIsOverwritten) {
  Replay replay = make({.frames = {.stack = 3}, .replay = {.capacity = 5}});
  play(replay, {1, 2, 3, 4, 5, 6, 7}, Values(6), End::none);
  EXPECT_EQ(rows_of(replay, 0), (Rows{{{3, 4, 5}, {4, 5, 6}, 0}, {{4, 5, 6}, {5, 6, 7}, 0}}));
}

TEST_P(ReplayStore, RecomputesTerminationForAHindsightGoal) {
  Goal goal = reach();
  goal.success_reward = 1;
  goal.failure_reward = 0;
  Replay replay = make({.gamma = 0.9, .replay = {.hindsight = Hindsight::episode}}, goal);
  play(replay, {0, 1, 2}, {0, 1}, End::terminated, {2});
  EXPECT_EQ(
      rows_of(replay, 10),
      (Rows{{{0, 1}, {1, 1}, 1}, {{0, 2}, {1, 2}, 9}, {{1, 1}, {2, 1}, 9}, {{1, 2}, {2, 2}, 1}}));
}

TEST_P(ReplayStore, RelabelsWithTheFinalGoal) {
  Replay replay = make({.replay = {.hindsight = Hindsight::final}}, reach());
  play(replay, {5, 6, 7, 8}, {-1, -1, -1}, End::truncated, {99});
  EXPECT_EQ(rows_of(replay, 0),
            (Rows{{{5, 8}, {6, 8}, -1}, {{6, 8}, {7, 8}, -1}, {{7, 8}, {8, 8}, 0}}));
}

TEST_P(ReplayStore, TakesFutureGoalsFromTheSameEpisodeOfAFullRing) {
  Replay replay = make({.replay = {.capacity = 6, .hindsight = Hindsight::future}}, reach());
  play(replay, {0, 1, 2, 3}, {-1, -1, -1}, End::truncated, {99});
  play(replay, {10, 11, 12, 13}, {-1, -1, -1}, End::truncated, {99});
  Rows rows = rows_of(replay, 0);
  std::erase_if(rows,
                [](const Row& row) { return row.observation[0] != 11 && row.observation[0] > 3; });
  EXPECT_EQ(rows, (Rows{{{2, 3}, {3, 3}, 0}, {{11, 12}, {12, 12}, 0}, {{11, 13}, {12, 13}, -1}}));
}

TEST_P(ReplayStore, KeepsALatePriorityFromTheSlotsNextTransition) {
  Replay replay = make({.replay = {.capacity = 3, .sampler = Sampler::proportional}});
  play(replay, {1, 2}, {0}, End::none);
  const Batch late = replay.sample();
  play(replay, {2, 3, 4, 5}, {0, 0, 0}, End::none);
  replay.update_priorities(late, Values(late.rows, 1000));
  EXPECT_EQ(std::ranges::count(replay.sample().observations, 4), late.rows / 2);
}

TEST_P(ReplayStore, GivesANewTransitionTheLargestPriorityWithAlphaAppliedOnce) {
  Replay replay = make({.replay = {.sampler = Sampler::proportional, .alpha = 0.5}});
  play(replay, {1, 2}, {0}, End::none);
  const Batch first = replay.sample();
  replay.update_priorities(first, Values(first.rows, 16));
  replay.update_priorities(first, Values(first.rows, 1));
  play(replay, {2, 3}, {0}, End::none);
  // Leaves of 1 and 4, drawn from equal strata.
  EXPECT_NEAR(std::ranges::count(replay.sample().observations, 2), 0.8 * first.rows, 1);
}

}  // namespace
}  // namespace qflint
