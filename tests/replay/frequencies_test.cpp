// How often each sampler draws each transition, and hindsight each goal.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "qflint/replay.hpp"
#include "support/devices.h"

namespace qflint {
namespace {

constexpr int batch_size = 200;
constexpr int batches = 100;

/// How many of each thing there are, or are expected in proportion.
using Tally = std::map<int, double>;

double total(const Tally& tally) {
  double sum = 0;
  for (const auto& [key, count] : tally) sum += count;
  return sum;
}

/// Pearson's test, which the right frequencies fail with a chance of 3e-7.
testing::AssertionResult follows(Tally counts, const Tally& shares) {
  const double draws = total(counts);
  double statistic = 0;
  for (const auto& [key, share] : shares) {
    const double expected = draws * share / total(shares);
    statistic += std::pow(counts[key] - expected, 2) / expected;
  }
  if (counts.size() != shares.size()) return testing::AssertionFailure() << "an impossible draw";
  // Five standard deviations, in Wilson and Hilferty's approximation.
  const auto freedom = static_cast<double>(shares.size() - 1);
  const double variance = 2 / (9 * freedom);
  const double limit = freedom * std::pow(1 - variance + 5 * std::sqrt(variance), 3);
  if (statistic <= limit) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "chi-squared is " << statistic << ", above " << limit;
}

TEST(PearsonsTest, SeesATenthTooMany) {
  EXPECT_TRUE(follows({{0, 10'050}, {1, 9'950}}, {{0, 1}, {1, 1}}));
  EXPECT_FALSE(follows({{0, 11'000}, {1, 10'000}}, {{0, 1}, {1, 1}}));
  EXPECT_FALSE(follows({{0, 500}, {1, 500}, {2, 1}}, {{0, 1}, {1, 1}}));
}

/// The TD error of the step from `state`: all differ in magnitude, and half are negative.
float error_of(int state) {
  return static_cast<float>((state * 37 % 211 + 5) * (state % 2 == 0 ? 1 : -1)) / 20;
}

void write_errors(const Batch& batch, std::span<float> errors) {
  for (int row = 0; row < batch.rows; ++row)
    errors[row] = error_of(static_cast<int>(batch.observations[row]));
}

class FrequencyTest : public test::DeviceTest {
 protected:
  /// One ring has gone round and holds the steps from 30 to 89. The other has those from 100 to
  /// 109.
  static Replay filled(ReplaySettings settings) {
    settings.capacity = 122;
    Replay replay({{1}}, {1},
                  {.seed = 3,
                   .environments = 2,
                   .batch_size = batch_size,
                   .replay = settings,
                   .compute = compute(),
                   .td_errors = write_errors});
    for (int state = 0; state < 110; ++state) {
      if (state >= 90 && state < 100) continue;
      const auto now = static_cast<float>(state);
      replay.add({std::array{now}, 0, 0, std::array{now + 1}}, state / 100);
    }
    return replay;
  }

  /// |td_error|^power of each step that is held.
  static Tally held(double power) {
    Tally shares;
    for (int state = 30; state < 110; ++state) {
      if (state < 90 || state >= 100) shares[state] = std::pow(std::abs(error_of(state)), power);
    }
    return shares;
  }

  static Tally draw(Replay& replay, int first_row = 0) {
    Tally counts;
    for (int i = 0; i < batches; ++i) {
      const Batch& batch = replay.sample();
      for (int row = first_row; row < batch.rows; ++row)
        ++counts[static_cast<int>(batch.observations[row])];
    }
    return counts;
  }
};

QFLINT_ON_DEVICES(Frequencies, FrequencyTest, test::main_devices());

TEST_P(Frequencies, AreEqualOverRingsOfUnequalFullness) {
  Replay replay = filled({});
  EXPECT_TRUE(follows(draw(replay), held(0)));
}

TEST_P(Frequencies, FollowPrioritiesOnceTheyAreGiven) {
  Replay replay = filled({.sampler = Sampler::proportional, .alpha = 0.6});
  EXPECT_TRUE(follows(draw(replay), held(0)));

  // With more than two strata to each equal leaf, one batch holds every step.
  const Batch& batch = replay.sample();
  std::vector<float> errors(batch_size);
  write_errors(batch, errors);
  replay.update_priorities(batch, errors);
  EXPECT_TRUE(follows(draw(replay), held(0.6)));
}

TEST_P(Frequencies, AreOffsetByImportanceWeights) {
  Replay replay = filled({.sampler = Sampler::proportional,
                          .alpha = 1,
                          .beta = {.start = 0.5, .end = 1, .duration = 2, .unit = Unit::updates},
                          .first_priority = FirstPriority::td_error});
  const Tally priorities = held(1);
  for (const double beta : {0.5, 0.75, 1.0, 1.0}) {
    const Batch& batch = replay.sample();
    std::vector<double> weights;
    for (const float state : batch.observations) {
      const double probability = priorities.at(static_cast<int>(state)) / total(priorities);
      weights.push_back(std::pow(replay.size() * probability, -beta));
    }
    const double largest = std::ranges::max(weights);
    for (int row = 0; row < batch.rows; ++row)
      ASSERT_NEAR(batch.weights[row], weights[row] / largest, 1e-6);
  }
}

TEST_P(Frequencies, AreTheExactTopAndAUniformRest) {
  constexpr int top = 58;  // floor(0.29 * 200), where rounding would give 57.
  Replay replay = filled({.sampler = Sampler::semi_stochastic,
                          .top_share = 0.29,
                          .first_priority = FirstPriority::td_error});
  std::map<double, float, std::greater<>> ranking;
  for (const auto& [state, priority] : held(1)) ranking[priority] = static_cast<float>(state);
  const Batch& batch = replay.sample();
  auto best = ranking.begin();
  for (int row = 0; row < top; ++row) EXPECT_EQ(batch.observations[row], (best++)->second) << row;
  EXPECT_TRUE(follows(draw(replay, top), held(0)));
}

TEST_P(Frequencies, OfHindsightGoalsFollowTheShareAndTheStrategy) {
  constexpr int steps = 5;
  constexpr int real_goal = 9;
  constexpr double share = 0.7;
  for (const Hindsight strategy : {Hindsight::final, Hindsight::future, Hindsight::episode}) {
    Replay replay({.shape = {2}, .goal = Goal{.size = 1, .achieved = 0, .desired = 1}}, {1},
                  {.batch_size = batch_size,
                   .replay = {.capacity = 10, .hindsight = strategy, .hindsight_share = share},
                   .compute = compute()});
    Tally shares;  // By 10 * state + goal.
    for (int state = 0; state < steps; ++state) {
      const auto now = static_cast<float>(state);
      replay.add({std::array<float, 2>{now, real_goal}, 0, -1,
                  std::array<float, 2>{now + 1, real_goal}, false, state + 1 == steps});
      int first = strategy == Hindsight::final ? steps : state + 1;
      if (strategy == Hindsight::episode) first = 1;
      for (int goal = first; goal <= steps; ++goal)
        shares[10 * state + goal] = share / (steps - first + 1);
      shares[10 * state + real_goal] = 1 - share;
    }
    Tally counts;
    for (int i = 0; i < batches; ++i) {
      const std::vector<float>& values = replay.sample().observations;
      for (std::size_t j = 0; j < values.size(); j += 2)
        ++counts[static_cast<int>(10 * values[j] + values[j + 1])];
    }
    EXPECT_TRUE(follows(counts, shares)) << "strategy " << static_cast<int>(strategy);
  }
}

}  // namespace
}  // namespace qflint
