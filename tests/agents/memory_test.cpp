// A recurrent state: whose it is, and when it moves on, lasts and is cleared.
#include "support/allocations.h"
#include "support/devices.h"
#include "support/messages.h"
#include "support/toy_env.h"

namespace qflint::test {
namespace {

const ObservationSpace one_value = {.shape = {1}};
const ActionSpace one_push = {.low = {-1}, .high = {1}};

Td3 remembering(RecurrentCell cell, int environments = 1,
                const ComputeSettings& compute = {"cpu"}) {
  ActorCriticSettings settings = {
      .environments = environments, .batch_size = 2, .learning_starts = 1000};
  settings.actor = {.hidden = {}, .recurrent = cell, .recurrent_size = 5};
  settings.critic.hidden = {};
  settings.sequence = {2, 1};
  settings.replay.capacity = 100;
  settings.compute = compute;
  return {one_value, one_push, settings};
}

float push_of(Policy& policy, float seen) { return policy.act(std::array{seen}).values[0]; }

TEST(Memory, BelongsToAContextUntilItIsReset) {
  for (const RecurrentCell cell : {RecurrentCell::gru, RecurrentCell::lstm}) {
    Policy policy = remembering(cell).policy();
    const float first = push_of(policy, 2);
    Policy copy = policy;
    const float second = push_of(policy, 2);
    EXPECT_NE(second, first);
    EXPECT_EQ(push_of(copy, 2), first);
    copy.publish(remembering(cell).policy());
    EXPECT_EQ(push_of(copy, 2), second);
    policy.reset();
    EXPECT_EQ(push_of(policy, 2), first);
  }
}

TEST(Memory, ActingWithItTakesNoMemory) {
  if (!counts_allocations()) GTEST_SKIP() << "this build cannot count allocations";
  Policy policy = remembering(RecurrentCell::lstm).policy().batched(3);
  const std::array<float, 1> seen = {1};
  const std::array<Observation, 3> observations = {seen, seen, seen};
  std::array<Action, 3> actions;
  EXPECT_EQ(allocations_in([&] {
              for (const int rows : {3, 1, 2}) {
                policy.act(std::span(observations).first(rows), std::span(actions).first(rows));
                policy.reset(1);
              }
            }),
            0);
}

QFLINT_ON_MAIN_DEVICES(MemoryOn);

/// The first environment's episodes end, the second's are abandoned, and the third skips steps.
TEST_P(MemoryOn, FollowsEachEnvironmentsStepsAsAPolicyDoes) {
  Td3 agent = remembering(RecurrentCell::lstm, 3, compute());
  std::vector policies(3, agent.policy());
  std::array<std::array<float, 1>, 3> seen = {{{1}, {2}, {3}}};
  for (int round = 1; round <= 9; ++round) {
    const std::array<Observation, 3> observations = {seen[0], seen[1], seen[2]};
    std::array<Action, 3> actions;
    agent.act(observations, actions);  // To ask twice changes nothing.
    agent.act(observations, actions, {.explore = false});
    std::array next = seen;
    std::array<Transition, 3> steps;
    for (int i = 0; i < 3; ++i) {
      const bool skips = i == 2 && round % 3 == 0;
      next[i][0] = skips ? seen[i][0] : std::sin(static_cast<float>(7 * round + i));
      steps[i] = {seen[i], actions[i], 0, next[i], i == 0 && round % 4 == 0};
      steps[i].skipped = skips;
      if (skips) continue;
      EXPECT_NEAR(actions[i].values[0], push_of(policies[i], seen[i][0]), 1e-5) << round << i;
    }
    agent.step(steps);
    seen = next;
    if (round % 4 != 0) continue;
    seen[1][0] = 5;
    policies[0].reset();
    policies[1].reset();
  }
}

}  // namespace
}  // namespace qflint::test
