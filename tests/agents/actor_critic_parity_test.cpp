// The learners for continuous actions against PyTorch in double precision, with the same noise.
// tests/oracles/torch_actor_critic_parity.py makes the fixtures. A critic shows in the statistics
// of each update, and in how it has moved the actors.
#include "agents/declare.h"
#include "core/space.h"
#include "policy/model.h"
#include "support/devices.h"
#include "support/parity.h"

namespace qflint::test {
namespace {

using enum ActorCritic::Algorithm;

/// Row `index` of a table that is `width` wide.
template <class T>
std::span<const T> row(const std::vector<T>& table, std::size_t width, std::size_t index) {
  return std::span(table).subspan(index * width, width);
}

void expect_parity(const std::string& name, ActorCritic::Algorithm algorithm,
                   const ComputeSettings& compute) {
  ActorCriticSettings settings;
  const TorchFixture fixture(name, declare(settings, algorithm));
  settings.compute = compute;
  const std::vector<float> frames = fixture["frames"];
  const std::vector<float> steps = fixture["steps"];
  const std::vector<float> actions = fixture["actions"];
  const std::vector<float> rewards = fixture["rewards"];
  const std::vector<float> ends = fixture["terminations"];
  const std::vector<std::uint8_t> terminations(ends.begin(), ends.end());

  const std::size_t agents = agent_count(fixture.actions);
  const std::size_t size = fixture.observations.size();
  std::vector<Transition> transitions;
  for (std::size_t i = 0; i < steps.size() / 3; ++i) {
    const auto frame = static_cast<std::size_t>(steps[3 * i]);
    transitions.push_back({.observation = row(frames, size, frame),
                           .action = row(actions, fixture.actions.low.size(), i),
                           .next_observation = row(frames, size, frame + 1),
                           .terminated = steps[3 * i + 1] != 0,
                           .truncated = steps[3 * i + 2] != 0,
                           .rewards = row(rewards, agents, i),
                           .terminations = row(terminations, agents, i)});
  }

  ActorCritic agent(algorithm, fixture.observations, fixture.actions, settings);
  expect_updates(agent, transitions, fixture);
  expect_values(agent.policy().act(row(frames, size, 0)).values, fixture["greedy"]);
  if (algorithm == sac) {
    expect_values(std::array{static_cast<float>(agent.exploration())}, fixture["temperature"]);
  }
}

QFLINT_ON_MAIN_DEVICES(ActorCriticParity);

TEST_P(ActorCriticParity, DdpgWithStackedFramesAndClippedHardTargets) {
  expect_parity("ddpg", ddpg, compute());
}
TEST_P(ActorCriticParity, Td3) { expect_parity("td3", td3, compute()); }
TEST_P(ActorCriticParity, Sac) { expect_parity("sac", sac, compute()); }

// Observations of 3 and 11, and actions of 3 and 5: a critic has 22 inputs, and the actors'
// gradients come from inputs 14 to 16 and 17 to 21.
TEST_P(ActorCriticParity, UnequalAgentsWithASharedCritic) {
  expect_parity("maddpg_shared", maddpg, compute());
}
TEST_P(ActorCriticParity, UnequalAgentsWithACriticEach) {
  expect_parity("maddpg_own", maddpg, compute());
}

// Everything is normalisation, 3-step returns, and priorities that start as TD errors.
TEST_P(ActorCriticParity, Td3WithEverything) { expect_parity("td3_everything", td3, compute()); }
TEST_P(ActorCriticParity, SacWithEverything) { expect_parity("sac_everything", sac, compute()); }
TEST_P(ActorCriticParity, ThreeAgentsWithEverything) {
  expect_parity("maddpg_everything", maddpg, compute());
}

QFLINT_ON_REAL_DEVICES(FullSizeActorCriticParity);

TEST_P(FullSizeActorCriticParity, RecipeMaddpg) {
  expect_parity("recipe_maddpg", maddpg, compute());
}

}  // namespace
}  // namespace qflint::test
