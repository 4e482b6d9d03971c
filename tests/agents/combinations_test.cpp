// The settings of a DQN combine freely, and none of them makes it allocate.
#include <cmath>
#include <numeric>

#include "support/allocations.h"
#include "support/devices.h"
#include "support/messages.h"
#include "support/toy_env.h"

namespace qflint::test {
namespace {

/// How many values each factor has, in the order in which `make_player` reads them.
constexpr std::array levels = {2, 2, 2, 2, 5, 10, 3, 2, 2, 3, 2, 2, 2};
/// Every combination of the first factors is tried, with the others at random beside them.
constexpr std::size_t crossed = 9;
using Choices = std::array<int, levels.size()>;

Player make_player(const Choices& choices, const ComputeSettings& compute) {
  const auto [double_q, dueling, n_step, masked, sampler, hindsight, unit, convolutional, several,
              distribution, noisy, munchausen, demonstrations] = choices;
  DqnSettings settings = {.environments = 1 + 2 * several, .double_q = double_q == 1};
  settings.batch_size = 3;
  settings.learn_every = 2 * settings.environments;
  settings.network = {.hidden = {5}, .dueling = dueling == 1};
  settings.network.distribution = static_cast<Distribution>(distribution);
  settings.network.atoms = 4;
  settings.network.noisy = noisy == 1;
  settings.munchausen.scale = 0.9 * munchausen;
  settings.demonstrations.cloning = demonstrations;
  if (convolutional == 1) settings.network.convolutions = {{.filters = 2, .kernel = {2}}};
  settings.target = {.tau = 0.5, .every = 2, .unit = static_cast<Unit>(unit)};
  settings.epsilon = {.start = 0.5, .end = 0.5};
  // Uniform; then each of the other samplers with each first priority.
  settings.replay = {.capacity = 14 * settings.environments,
                     .n_step = 1 + 2 * n_step,
                     .sampler = static_cast<Sampler>((sampler + 1) / 2),
                     .first_priority = static_cast<FirstPriority>(sampler % 2)};
  // None; then each strategy with each match.
  settings.replay.hindsight = static_cast<Hindsight>((hindsight + 2) / 3);
  settings.compute = compute;
  Player player(toy(masked == 1, static_cast<Goal::Match>(hindsight % 3)), settings);
  const std::array<float, 9> seen = {1, 0, 1, 0, 0, 1};
  if (demonstrations == 1)
    player.agent.add_demonstrations(std::array{Transition{seen, 1, -1, seen}});
  return player;
}

std::vector<Choices> every_combination() {
  std::vector<Choices> all(std::accumulate(&levels[0], &levels[crossed], 1, std::multiplies()));
  std::mt19937 random(0);
  for (int i = 0; i < std::ssize(all); ++i) {
    int rest = i;
    for (std::size_t k = 0; k < levels.size(); rest /= levels[k++]) {
      all[i][k] = (k < crossed ? rest : static_cast<int>(random() / 2)) % levels[k];
    }
  }
  return all;
}

/// Every value of every factor appears, in random company.
std::vector<Choices> covering_subset(int size) {
  std::vector<Choices> subset(size);
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(0);
  for (std::size_t k = 0; k < levels.size(); ++k) {
    std::ranges::shuffle(order, random);
    for (int i = 0; i < size; ++i) subset[i][k] = order[i] % levels[k];
  }
  return subset;
}

QFLINT_ON_MAIN_DEVICES(Combinations);

TEST_P(Combinations, LearnWithFiniteResults) {
  const bool all = compute().device != "cuda";
  for (const Choices& choices : all ? every_combination() : covering_subset(10)) {
    Player player = make_player(choices, compute());
    player.play(14);  // Far enough for the ring to wrap round.
    const Statistics statistics = player.agent.stats();
    const float td_error = player.agent.td_error(player.rollout.step(player.agent)[0]);
    ASSERT_TRUE(player.agent.counts().updates >= 3 && statistics.loss_sum > 0 &&
                std::isfinite(statistics.loss_sum + statistics.q + td_error) &&
                statistics.rejected_priorities == 0)
        << testing::PrintToString(choices);
  }
}

TEST(Hindsight, NeedsAGoal) {
  for (const Hindsight strategy : {Hindsight::final, Hindsight::future, Hindsight::episode}) {
    const DqnSettings settings = {.replay = {.hindsight = strategy}};
    EXPECT_REFUSED(Player(built_in({.name = "cartpole"}), settings), "needs a task with a goal");
  }
}

class Allocations : public testing::Test {
 protected:
  void SetUp() override {
    if (!counts_allocations()) GTEST_SKIP() << "this build cannot count allocations";
  }

  /// From the very first call: the loop's step, which is `act` and `step`, and then the rest.
  static std::int64_t in_the_life_of(Player& player, int steps) {
    const std::int64_t count = allocations_in([&] {
      player.play(steps);
      player.agent.learn();
      player.agent.update_target(0.5);
      std::ignore = player.agent.stats();
    });
    EXPECT_GT(player.agent.counts().updates, 2);
    return count;
  }
};

TEST_F(Allocations, AreSeenByTheCounter) {
  void* volatile block = nullptr;
  EXPECT_EQ(allocations_in([&] { block = std::malloc(8); }), 1);
  std::free(block);
  EXPECT_EQ(allocations_in([&] { block = operator new(8); }), 1);
  operator delete(block);
  EXPECT_EQ(allocations_in([&] { block = operator new (8, std::align_val_t{64}); }), 1);
  operator delete (block, std::align_val_t{64});
  Player player(toy(), {.compute = {.device = "cpu"}});
  EXPECT_GT(allocations_in([&] { std::ignore = player.agent.policy(); }), 0);
}

TEST_F(Allocations, NoneUnderAnySettings) {
  for (const int threads : {1, 3}) {
    for (const Choices& choices : covering_subset(200)) {
      Player player = make_player(choices, {.device = "cpu", .threads = threads});
      ASSERT_EQ(in_the_life_of(player, 30), 0) << testing::PrintToString(choices);
    }
  }
}

TEST_F(Allocations, NoneWithPixels) {
  const EnvFactory paddle = built_in({.name = "paddle", .height = 50, .width = 60, .colour = true});
  DqnSettings settings = {.double_q = true, .batch_size = 32, .learn_every = 4};
  settings.frames = {.grey = true, .resize = {40, 44}, .stack = 3};
  settings.optimizer = {.max_gradient_norm = 1, .decay_steps = 100};
  settings.epsilon = {.duration = 20};
  settings.replay = {.capacity = 50, .n_step = 3, .first_priority = FirstPriority::td_error};
  for (int variant = 0; variant < 12; ++variant) {
    settings.replay.sampler = static_cast<Sampler>(variant % 3);
    settings.compute = {.device = "cpu", .threads = variant % 2 == 0 ? 1 : 3};
    if (variant >= 6) settings.network.convolutions = {{16, {4}, {2}}, {32, {3}, {2}}};
    Player player(paddle, settings);
    EXPECT_EQ(in_the_life_of(player, 60), 0) << variant;

    Policy policy = player.agent.policy();
    const std::unique_ptr<Env> env = paddle();
    const auto act = [&] {
      env->step(policy.act(env->reset(0)));
      policy.reset();
    };
    EXPECT_EQ(allocations_in(act), 0) << variant;
  }
}

}  // namespace
}  // namespace qflint::test
