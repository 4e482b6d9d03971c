// What the learners for continuous actions promise, besides their arithmetic.
#include "qflint/actor_critic.hpp"

#include <cfloat>
#include <cmath>
#include <numeric>
#include <set>

#include "qflint/env.hpp"
#include "support/allocations.h"
#include "support/devices.h"
#include "support/messages.h"
#include "support/temporary_folder.h"

namespace qflint::test {
namespace {

using Algorithm = ActorCritic::Algorithm;
using enum ActorCritic::Algorithm;
using Values = std::vector<float>;

constexpr std::array algorithms = {maddpg, ddpg, td3, sac};
constexpr Exploration greedy = {.explore = false};

const ObservationSpace three_values = {.shape = {3}};
const ActionSpace unit_action = {.low = {-1}, .high = {1}};
const Values somewhere = {0.5F, -1, 2};

Values copy_of(std::span<const float> values) { return {values.begin(), values.end()}; }

ActorCriticSettings small(const ComputeSettings& compute = {.device = "cpu"}) {
  return {.batch_size = 4,
          .actor = {.hidden = {6}},
          .critic = {.hidden = {7}},
          .replay = {.capacity = 60},
          .compute = compute};
}

/// An agent at play, in episodes of at most 7 steps.
class Match {
 public:
  Match(Algorithm algorithm, const std::string& task, const ActorCriticSettings& settings)
      : env_(make_env({.name = task})),
        agent(algorithm, env_->observation_space(), env_->action_space(), settings),
        seen(copy_of(env_->reset(0).floats())) {}

  void play(int steps) {
    for (int i = 0; i < steps; ++i) {
      const Action action = agent.act(seen);
      const Step step = env_->step(action);
      const bool cut = agent.counts().steps % 7 == 6;
      agent.step({seen, action, step.reward, step.observation, step.terminated, cut, step.rewards});
      const Observation next = step.terminated || cut ? env_->reset({}) : step.observation;
      std::ranges::copy(next.floats(), seen.begin());
    }
  }

 private:
  std::unique_ptr<Env> env_;

 public:
  ActorCritic agent;
  Values seen;
};

std::vector<ReplaySettings> every_replay() {
  std::vector<ReplaySettings> all;
  for (const int n_step : {1, 3}) {
    for (int hindsight = 0; hindsight < 4; ++hindsight) {
      // Uniform; then each of the other samplers with each first priority.
      for (int sampler = 0; sampler < 5; ++sampler) {
        all.push_back({.capacity = 24,
                       .n_step = n_step,
                       .sampler = static_cast<Sampler>((sampler + 1) / 2),
                       .first_priority = static_cast<FirstPriority>(sampler % 2),
                       .hindsight = static_cast<Hindsight>(hindsight)});
      }
    }
  }
  return all;
}

QFLINT_ON_REAL_DEVICES(ActorCriticReplay);

/// Each setting must also change what is learnt, or it would only seem to be accepted.
TEST_P(ActorCriticReplay, EverySettingLearnsWithoutAllocating) {
  for (const Algorithm algorithm : algorithms) {
    std::set<double> losses;
    for (const ReplaySettings& replay : every_replay()) {
      SCOPED_TRACE(testing::Message() << static_cast<int>(algorithm) << ", " << losses.size());
      ActorCriticSettings settings = small(compute());
      settings.replay = replay;
      settings.normalise = replay.n_step > 1;
      Match match(algorithm, "reach", settings);
      match.play(10);
      const std::int64_t allocated = allocations_in([&] { match.play(40); });
      EXPECT_TRUE(allocated == 0 || compute().device != "cpu");  // Only that device promises it.
      const Statistics statistics = match.agent.stats();
      EXPECT_GT(match.agent.counts().updates, 40);
      EXPECT_TRUE(std::isfinite(statistics.loss_sum));
      EXPECT_EQ(statistics.rejected_priorities, 0);
      EXPECT_TRUE(losses.insert(statistics.loss_sum).second);
    }
  }
}

QFLINT_ON_MAIN_DEVICES(ActorCriticAgent);

TEST_P(ActorCriticAgent, ABurstEqualsItsUpdatesOneByOne) {
  for (const Algorithm algorithm : algorithms) {
    ActorCriticSettings settings = small(compute());
    settings.random_steps = 100;
    settings.learn_every = 5;
    settings.updates = 3;  // So TD3's delay straddles the bursts.
    Match bursts(algorithm, "pendulum", settings);
    settings.learning_starts = 100;
    Match singles(algorithm, "pendulum", settings);
    for (int round = 0; round < 3; ++round) {
      bursts.play(5);
      singles.play(5);
      for (int i = 0; i < 3; ++i) singles.agent.learn();
    }
    EXPECT_EQ(bursts.agent.counts().updates, 9);
    EXPECT_EQ(bursts.agent.stats().loss_sum, singles.agent.stats().loss_sum);
    EXPECT_EQ(copy_of(bursts.agent.act(somewhere, greedy).values),
              copy_of(singles.agent.act(somewhere, greedy).values));
  }
}

TEST_P(ActorCriticAgent, TheFileCarriesBoundsAndNormalisation) {
  const TemporaryFolder folder;
  for (const Algorithm algorithm : algorithms) {
    ActorCriticSettings settings = small(compute());
    settings.normalise = true;
    Match match(algorithm, "pendulum", settings);
    match.play(9);
    match.agent.policy().save(folder / "policy.safetensors");
    Policy policy = Policy::load(folder / "policy.safetensors");
    EXPECT_EQ(policy.action_space().low, Values{-2});
    EXPECT_EQ(policy.action_space().high, Values{2});
    for (const Values& observation : {match.seen, somewhere}) {
      EXPECT_NEAR(policy.act(observation).values[0], match.agent.act(observation, greedy).values[0],
                  1e-5);
    }
    // Only normalisation's clamp could make these two the same without saturating tanh.
    const float far = policy.act(Values{1e3F, 0, 0}).values[0];
    EXPECT_EQ(policy.act(Values{2e3F, 0, 0}).values[0], far);
    EXPECT_LT(std::abs(far), 2);
    EXPECT_EQ(allocations_in([&] { policy.act(somewhere); }), 0);
  }
}

TEST_P(ActorCriticAgent, EachActorRunsAloneFromItsOwnFile) {
  const ObservationSpace observations = {.shape = {14}, .agents = {3, 11}};
  const ActionSpace actions = {
      .low = {0, 1, 2, 3, 4, 5, 6, 7}, .high = {9, 9, 9, 8, 8, 8, 8, 8}, .agents = {3, 5}};
  ActorCriticSettings settings = small(compute());
  settings.normalise = true;
  Maddpg agent(observations, actions, settings);
  Values seen(14);
  for (int step = 0; step < 8; ++step) {
    for (int i = 0; i < 14; ++i) seen[i] = static_cast<float>(i + std::sin(i * step + 1));
    agent.step({seen, agent.act(seen), 1, seen, true});
  }
  const Values together = copy_of(agent.act(seen, greedy).values);

  const TemporaryFolder folder;
  const Policy team = agent.policy();
  ASSERT_EQ(team.agents(), 2);
  Values alone;
  for (const int i : {0, 1}) {
    team.actor(i).save(folder / "actor.safetensors");
    Policy actor = Policy::load(folder / "actor.safetensors");
    const Action action = actor.act(i == 0 ? std::span(seen).first(3) : std::span(seen).last(11));
    alone.insert(alone.end(), action.values.begin(), action.values.end());
  }
  ASSERT_EQ(alone.size(), together.size());
  for (std::size_t i = 0; i < alone.size(); ++i) EXPECT_NEAR(alone[i], together[i], 1e-5);
  EXPECT_REFUSED((void)team.actor(2), "agent");
}

TEST(ActorCriticBounds, ActionsFillAnyFiniteBoundsAndNeverLeaveThem) {
  const ActionSpace space = {.low = {-FLT_MAX, 1e6F, 0.25F, -3},
                             .high = {FLT_MAX, 1e6F + 1, 0.25F, -2.999F}};
  for (const Algorithm algorithm : algorithms) {
    ActorCriticSettings settings = small();
    settings.random_steps = 50;
    settings.noise.sigma = 2;
    ActorCritic agent(algorithm, three_values, space, settings);
    std::set<float> shares;
    for (int step = 0; step < 300; ++step) {
      const Action action = agent.act(somewhere);
      for (std::size_t i = 0; i < space.low.size(); ++i) {
        ASSERT_GE(action.values[i], space.low[i]);
        ASSERT_LE(action.values[i], space.high[i]);
      }
      shares.insert(action.values[0] / FLT_MAX);
      agent.step({somewhere, action, 1, somewhere});
    }
    EXPECT_LT(*shares.begin(), -0.9);
    EXPECT_GT(*shares.rbegin(), 0.9);
    EXPECT_TRUE(std::isfinite(agent.stats().loss_sum));
  }
}

/// What exploration adds for each of two agents, with bounds of +-10 that it never reaches.
std::array<std::vector<double>, 2> noise_of(const NoiseSettings& noise, int episode_length) {
  ActorCriticSettings settings = small();
  settings.learning_starts = 1'000'000;
  settings.noise = noise;
  Maddpg agent({.shape = {3}, .agents = {1, 2}},
               {.low = {-10, -10}, .high = {10, 10}, .agents = {1, 1}}, settings);
  const Values centre = copy_of(agent.act(somewhere, greedy).values);
  std::array<std::vector<double>, 2> added;
  for (int step = 1; step <= 20'000; ++step) {
    const Action action = agent.act(somewhere);
    for (const int i : {0, 1}) added[i].push_back((action.values[i] - centre[i]) / 10);
    agent.step({somewhere, action, 0, somewhere, false, step % episode_length == 0});
  }
  return added;
}

/// The mean of a[i] * b[i + lag], over every `stride`th i from `first`.
double moment(const std::vector<double>& a, const std::vector<double>& b, std::size_t lag = 0,
              std::size_t first = 0, std::size_t stride = 1) {
  double sum = 0;
  int count = 0;
  for (std::size_t i = first; i + lag < a.size(); i += stride, ++count) sum += a[i] * b[i + lag];
  return sum / count;
}

constexpr double sigma = 0.02;
constexpr double variance = sigma * sigma;
constexpr NoiseSettings drifting = {.kind = NoiseSettings::Kind::ornstein_uhlenbeck,
                                    .sigma = sigma};

// The tolerances below are about four standard errors.

TEST(ExplorationNoise, GaussianIsWhite) {
  const auto [x, y] = noise_of({.sigma = sigma}, 100);
  EXPECT_NEAR(std::accumulate(x.begin(), x.end(), 0.0) / 20'000 / sigma, 0, 0.03);
  EXPECT_NEAR(moment(x, x) / variance, 1, 0.04);
  EXPECT_NEAR(moment(x, x, 1) / variance, 0, 0.03);
  EXPECT_NEAR(moment(x, y) / variance, 0, 0.03);
}

TEST(ExplorationNoise, OrnsteinUhlenbeckForgetsThetaAStep) {
  const auto [x, y] = noise_of(drifting, 20'000);
  const double kept = 1 - drifting.theta;
  EXPECT_NEAR(moment(x, x) / variance * (1 - kept * kept), 1, 0.1);
  EXPECT_NEAR(moment(x, x, 1) / moment(x, x), kept, 0.015);
  EXPECT_NEAR(moment(x, x, 5) / moment(x, x), std::pow(kept, 5), 0.05);
  EXPECT_NEAR(moment(x, y) / moment(x, x), 0, 0.07);
}

TEST(ExplorationNoise, OrnsteinUhlenbeckRestartsWithTheEpisode) {
  for (const std::vector<double>& x : noise_of(drifting, 5)) {
    EXPECT_NEAR(moment(x, x, 0, 0, 5) / variance, 1, 0.09);
    EXPECT_NEAR(moment(x, x, 1, 4, 5) / variance, 0, 0.11);
  }
}

TEST(ExplorationNoise, FollowsItsSchedule) {
  const auto [plain, unused] = noise_of({.sigma = sigma}, 100);
  const auto fading = noise_of({.sigma = sigma, .scale = {.end = 0, .duration = 100}}, 100)[0];
  for (int step = 0; step < 200; ++step) {
    EXPECT_NEAR(fading[step], plain[step] * std::max(1 - step / 100.0, 0.0), 1e-6);
  }
}

TEST(ActorCriticRefusals, NameWhatIsWrongWithTheTask) {
  const ObservationSpace two = {.shape = {3}, .agents = {1, 2}};
  const ActionSpace pair = {.low = {0, 0}, .high = {1, 1}, .agents = {1, 1}};
  EXPECT_REFUSED(Sac(three_values, {.count = 2}), "continuous");
  EXPECT_REFUSED(Td3(two, pair), "use maddpg");
  EXPECT_REFUSED(Maddpg(three_values, pair), "agents");
  EXPECT_REFUSED(Maddpg({.shape = {4}, .agents = {1, 2}}, pair), "agents");
  EXPECT_REFUSED(Maddpg(two, pair, {.frames = {.stack = 2}}), "frames.stack");
  EXPECT_REFUSED(Ddpg({.shape = {3}, .type = ElementType::uint8}, unit_action, {.normalise = true}),
                 "vectors of floats");
  EXPECT_REFUSED(Ddpg(three_values, {.low = {0}, .high = {INFINITY}}), "finite");
  EXPECT_REFUSED(Ddpg(three_values, {.low = {1}, .high = {0}}), "in order");
  EXPECT_REFUSED(Ddpg(three_values, {.low = {0, 0}, .high = {1}}), "high");
}

TEST(ActorCriticRefusals, NameTheSetting) {
  EXPECT_REFUSED(Td3(three_values, unit_action, {.td3 = {.delay = 0}}), "td3.delay");
  EXPECT_REFUSED(Sac(three_values, unit_action, {.sac = {.temperature = 0}}), "sac.temperature");
  EXPECT_REFUSED(Ddpg(three_values, unit_action, {.noise = {.sigma = NAN}}), "noise.sigma");
  EXPECT_REFUSED(Ddpg(three_values, unit_action, {.critic = {.hidden = {0}}}), "critic.hidden");
  EXPECT_REFUSED(Sac(three_values, unit_action, {.replay = {.hindsight = Hindsight::future}}),
                 "goal");
}

TEST(ActorCriticRefusals, ABadTransitionLeavesNoTrace) {
  ActorCriticSettings settings = small();
  settings.normalise = true;
  Ddpg agent(three_values, unit_action, settings);
  const Values before = copy_of(agent.act(somewhere, greedy).values);
  const Values zero = {0};
  EXPECT_REFUSED(agent.step({somewhere, 0, 0, somewhere}), "real values");
  EXPECT_REFUSED(agent.step({somewhere, somewhere, 0, somewhere}), "real values");
  EXPECT_REFUSED(agent.step({somewhere, Values{NAN}, 0, somewhere}), "not finite");
  EXPECT_REFUSED(agent.step({somewhere, zero, 0, somewhere, false, false, somewhere}), "rewards");
  EXPECT_REFUSED(agent.learn(), "no complete transition");
  EXPECT_REFUSED(agent.policy().values(somewhere), "continuous");
  EXPECT_EQ(agent.counts().steps, 0);
  EXPECT_EQ(copy_of(agent.act(somewhere, greedy).values), before);
}

}  // namespace
}  // namespace qflint::test
