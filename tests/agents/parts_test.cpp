// Agents that see several parts, and actor-critics that see images.
#include <sstream>

#include "agents/noise_env.h"
#include "kernels/math/philox.h"
#include "qflint/background.hpp"
#include "support/allocations.h"
#include "support/devices.h"
#include "support/messages.h"
#include "support/policies.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

/// A lamp is lit on the left or the right of an image, and a switch says whether to go to it or
/// away. Either alone tells nothing. An episode is three such choices.
class Lamp final : public Env {
 public:
  explicit Lamp(bool continuous = false) : continuous_(continuous) {}

  [[nodiscard]] ObservationSpace observation_space() const override {
    return {.type = ElementType::parts,
            .vocabulary = "go wait",
            .parts = {{"view", {7, 9}, ElementType::uint8},
                      {"order", {2}, ElementType::text},
                      {"switch", {1}}}};
  }
  [[nodiscard]] ActionSpace action_space() const override {
    return continuous_ ? ActionSpace{.low = {-1}, .high = {1}} : ActionSpace{2};
  }

  Observation reset(std::optional<std::uint64_t> seed) override {
    if (seed) state_.random = {.seed = *seed};
    state_.steps = 0;
    return observe();
  }

  Step step(Action action) override {
    const bool right = continuous_ ? action.values[0] > 0 : action.index == 1;
    const float reward = right == state_.right_is_best ? 1.0F / 3 : 0;
    return {observe(), reward, ++state_.steps == 3};
  }

  [[nodiscard]] std::optional<std::string> save_state() const override {
    return fmt::format("{} {} {} {:d}", state_.random.seed, state_.random.draws, state_.steps,
                       state_.right_is_best);
  }
  void restore_state(std::string_view state) override {
    std::istringstream(std::string(state)) >> state_.random.seed >> state_.random.draws >>
        state_.steps >> state_.right_is_best;
  }

 private:
  Observation observe() {
    const bool lamp = state_.random.index(2) == 1;
    switch_[0] = state_.random.index(2) == 1 ? 1 : -1;
    state_.right_is_best = lamp == (switch_[0] > 0);
    view_ = {};
    for (const int row : {2, 3, 4}) view_[9 * row + (lamp ? 6 : 1) + state_.random.index(2)] = 255;
    parts_ = {{{"switch", switch_}, {"unused", view_}, {"order", "go"}, {"view", view_}}};
    return Observation::of_parts(parts_);
  }

  struct State {
    kernels::Random random;
    int steps = 0;
    bool right_is_best = false;
  };

  bool continuous_;
  State state_;
  std::array<std::uint8_t, 63> view_ = {};
  std::array<float, 1> switch_ = {};
  std::array<Part, 4> parts_;
};

EnvFactory lamps(bool continuous = false) {
  return [continuous] { return std::make_unique<Lamp>(continuous); };
}

const std::vector<Convolution> one_convolution = {{4, {3}, {2}}};

void take_steps(Agent& agent, const EnvFactory& make, int steps) {
  Rollout rollout(make, 1, 0);
  for (int i = 0; i < steps; ++i) agent.step(rollout.step(agent));
}

double score_after(Agent& agent, std::int64_t steps) {
  const EnvFactory make = lamps(agent.action_space().continuous());
  train(agent, make, {.steps = steps, .evaluation = {.every = 0, .episodes = 1}});
  Policy policy = agent.policy();
  return evaluate(policy, *make(), 300, 99).return_mean;
}

TEST(Parts, ATaskThatNeedsAnImageAndAVectorIsLearntOnlyFromBoth) {
  for (const std::vector<std::string>& inputs :
       {std::vector<std::string>{"view", "switch"}, {"view"}, {"switch"}}) {
    DqnSettings settings = {.gamma = 0, .batch_size = 32, .optimizer = {.learning_rate = 3e-3}};
    settings.network = {.hidden = {32}, .inputs = inputs};
    if (inputs[0] == "view") settings.network.convolutions = one_convolution;
    Dqn agent(Lamp().observation_space(), {2}, settings);
    EXPECT_NEAR(score_after(agent, 1500), inputs.size() == 2 ? 1 : 0.5,
                inputs.size() == 2 ? 0.01 : 0.07)
        << inputs.size() << inputs[0];
  }
}

ActorCriticSettings on_pixels(const ComputeSettings& compute = {"cpu"}) {
  ActorCriticSettings settings = {.gamma = 0, .batch_size = 32, .random_steps = 300};
  settings.actor = {.hidden = {32}, .inputs = {"view", "switch"}};
  settings.critic = {.hidden = {32},
                     .optimizer = {.learning_rate = 3e-3},
                     .convolutions = one_convolution,
                     .embedding = 2,
                     .lstm = 3};
  settings.replay = {.capacity = 3000, .random_shift = 1};
  settings.compute = compute;
  return settings;
}

constexpr std::array all_four = {ActorCritic::Algorithm::ddpg, ActorCritic::Algorithm::td3,
                                 ActorCritic::Algorithm::sac};

ActorCritic actor_critic(ActorCritic::Algorithm algorithm, const ActorCriticSettings& settings) {
  return {algorithm, Lamp().observation_space(), Lamp(true).action_space(), settings};
}

TEST(Pixels, EveryActorCriticLearnsFromThem) {
  for (const ActorCritic::Algorithm algorithm : all_four) {
    ActorCriticSettings settings = on_pixels();
    settings.learning_starts = 300;
    settings.noise.sigma = 0.5;
    settings.saturation_penalty = algorithm == ActorCritic::Algorithm::sac ? 0 : 0.01;
    ActorCritic agent = actor_critic(algorithm, settings);
    EXPECT_GT(score_after(agent, 2500), 0.95) << static_cast<int>(algorithm);
  }
}

/// The names of the policy's weights that change in a few updates.
std::string what_moves(Agent& agent) {
  const std::vector<Tensor> before = model_of(agent.policy())->tensors();
  take_steps(agent, lamps(true), 14);
  std::string names;
  std::size_t i = 0;
  for (const Tensor& after : model_of(agent.policy())->tensors()) {
    if (after.values != before[i++].values && after.name.ends_with("weight"))
      names += after.name + " ";
  }
  return names;
}

QFLINT_ON_MAIN_DEVICES(PixelsOn);

TEST_P(PixelsOn, OnlyTheCriticsTrainASharedEncoder) {
  for (const ActorCritic::Algorithm algorithm : all_four) {
    ActorCriticSettings settings = on_pixels(compute());
    settings.batch_size = 8;
    settings.actor.optimizer.learning_rate = 1e-30;
    ActorCritic still_actor = actor_critic(algorithm, settings);
    EXPECT_EQ(what_moves(still_actor), "encoders.0.layers.0.weight ");
    std::swap(settings.actor.optimizer, settings.critic.optimizer);
    ActorCritic still_critics = actor_critic(algorithm, settings);
    EXPECT_EQ(what_moves(still_critics), "layers.0.weight layers.1.weight ");
  }
}

TEST(Pixels, AnActorTrainsAnEncoderThatTheCriticsLack) {
  ActorCriticSettings settings = on_pixels();
  settings.batch_size = 8;
  settings.actor.convolutions = one_convolution;
  settings.critic = {.optimizer = {.learning_rate = 1e-30}, .inputs = {"switch"}};
  ActorCritic agent = actor_critic(ActorCritic::Algorithm::sac, settings);
  EXPECT_EQ(what_moves(agent), "encoders.0.layers.0.weight layers.0.weight layers.1.weight ");
}

TEST(Pixels, AnAgentActsAsItsPolicyDoesAndTakesItsWeights) {
  for (const ActorCritic::Algorithm algorithm : all_four) {
    ActorCriticSettings settings = on_pixels();
    settings.normalise = true;
    ActorCritic trained = actor_critic(algorithm, settings);
    take_steps(trained, lamps(true), 60);
    Policy policy = trained.policy();
    settings.seed = 1;
    ActorCritic other = actor_critic(algorithm, settings);
    other.set_weights(policy);
    EXPECT_TRUE(bits_of(other.policy()) == bits_of(policy));
    Lamp lamp(true);
    const Observation seen = lamp.reset(5);
    EXPECT_NEAR(other.act(seen, {.explore = false}).values[0], policy.act(seen).values[0], 1e-6);
  }
}

TEST(Parts, APolicyAsksOnlyForWhatItsActorSees) {
  ActorCriticSettings settings = on_pixels();
  settings.actor.inputs = {"switch"};
  settings.frames.resize = {5};
  Policy policy = actor_critic(ActorCritic::Algorithm::td3, settings).policy();
  ASSERT_EQ(policy.observation_space().parts.size(), 1U);
  const std::array<float, 1> on = {1};
  const std::array<float, 2> wide = {};
  const auto act = [&](const std::vector<Part>& parts) {
    policy.act(Observation::of_parts(parts));
  };
  EXPECT_NO_THROW(act({{"switch", on}}));
  EXPECT_REFUSED(act({{"swich", on}}), "has no part 'switch'");
  EXPECT_REFUSED(act({{"switch", on}, {"switch", on}}), "more than one part 'switch'");
  EXPECT_REFUSED(act({{"switch", wide}}),
                 "in the part 'switch', expected an observation of shape 1");
  EXPECT_REFUSED(policy.act(on), "expected an observation of parts");
}

TEST(Parts, NamesWithinOneArrayLetAnActorSeeLessThanItsCritic) {
  ObservationSpace space = {{6}};
  space.parts = {{"secret", {2}},
                 {.name = "arm.angle", .shape = {1}, .start = 2},
                 {.name = "arm.speed", .shape = {2}, .start = 4}};
  const ActionSpace actions = {.low = {-1}, .high = {1}};
  ActorCriticSettings settings = {.batch_size = 4, .normalise = true, .actor = {.inputs = {"arm"}}};
  Sac agent(space, actions, settings);
  take_steps(
      agent, [&] { return make_noise(space, actions); }, 20);
  Policy policy = agent.policy();
  const std::array<float, 6> whole = {9, -9, 0.1F, 9, 0.2F, -0.3F};
  const std::array<Part, 2> parts = {
      {{"arm.speed", std::span(whole).last(2)}, {"arm.angle", std::span(whole).subspan(2, 1)}}};
  const float action = policy.act(Observation::of_parts(parts)).values[0];
  EXPECT_EQ(policy.act(whole).values[0], action);
  EXPECT_NEAR(agent.act(whole, {.explore = false}).values[0], action, 1e-6);

  EXPECT_TRUE(Sac(space, actions).policy().observation_space().parts.empty());
  settings.actor.inputs = {"secrets"};
  EXPECT_REFUSED(Sac(space, actions, settings),
                 "actor.inputs has 'secrets' (did you mean 'secret'");
}

TEST(Parts, ARunResumesExactly) {
  const TemporaryFolder folder;
  const auto run = [&](const char* name, std::int64_t steps) {
    ActorCriticSettings settings = on_pixels();
    settings.frames.stack = 2;
    settings.replay.capacity = 60;
    ActorCritic agent = actor_critic(ActorCritic::Algorithm::sac, settings);
    TrainSettings loop = {.steps = steps, .evaluation = {.every = 50, .episodes = 1}};
    loop.folder = folder / name;
    loop.resume = true;
    EXPECT_EQ(train(agent, lamps(true), loop).progress.inexact, "");
    return bits_of(agent.policy());
  };
  run("broken", 50);
  EXPECT_TRUE(run("broken", 100) == run("whole", 100));
}

TEST(Parts, NeitherActingNorLearningAllocates) {
  if (!counts_allocations()) GTEST_SKIP() << "this build cannot count allocations";
  ActorCritic agent = actor_critic(ActorCritic::Algorithm::sac, on_pixels());
  Rollout rollout(lamps(true), 1, 0);
  EXPECT_EQ(allocations_in([&] {
              for (int i = 0; i < 320; ++i) agent.step(rollout.step(agent));
            }),
            0);
}

TEST(Parts, CrossToTheLearningThread) {
  Lamp lamp;
  Lamp next;
  Dqn agent(lamp.observation_space(), {2}, {.batch_size = 4, .network = {.inputs = {"switch"}}});
  BackgroundLearner learner(agent);
  for (int i = 0; i < 20; ++i) {
    const Observation seen = lamp.reset(i);
    EXPECT_TRUE(learner.step({seen, learner.act(seen), 1, next.reset(i + 100), true}));
  }
  learner.stop();
  EXPECT_EQ(agent.counts().steps, 20);
}

TEST(Parts, AReplayKeepsEachInItsOwnTypeAndShiftsOnlyImages) {
  Lamp lamp;
  Lamp next;
  const Observation seen = lamp.reset(0);
  for (const int shift : {0, 2}) {
    Replay replay(lamp.observation_space(), {2},
                  {.batch_size = 40, .frames = {.stack = 2}, .replay = {.random_shift = shift}});
    replay.add({seen, 0, 0, next.reset(1), true});
    const std::vector<PartBatch>& parts = replay.sample().parts;
    int unmoved = 0;
    for (std::size_t row = 0; row < 40; ++row) {
      const auto newest = std::span(parts[0].pixels).subspan((2 * row + 1) * 63, 63);
      unmoved += std::ranges::equal(newest, seen.parts()[3].value.pixels()) ? 1 : 0;
      EXPECT_EQ(parts[1].tokens[2 * row], 2);
      EXPECT_EQ(parts[2].observations[2 * row], 0);
      EXPECT_EQ(parts[2].observations[2 * row + 1], seen.parts()[0].value.floats()[0]);
    }
    EXPECT_TRUE(shift == 0 ? unmoved == 40 : unmoved < 10) << unmoved;
  }
  EXPECT_REFUSED(Replay({{3}}, {2}, {.replay = {.random_shift = 1}}), "moves images");
}

TEST(Parts, ASpaceThatIsWrongIsRefused) {
  const auto make = [](ObservationSpace space, const std::vector<PartSpace>& parts) {
    space.parts = parts;
    Dqn(space, {2});
  };
  const ObservationSpace joined = {.type = ElementType::parts};
  EXPECT_REFUSED(make(joined, {}), "1 to 256 parts");
  EXPECT_REFUSED(make(joined, {{"a", {1}}, {"a", {2}}}), "the same name");
  EXPECT_REFUSED(make(joined, {{"a", {0}}}), "part 'a': an observation has 1 to");
  EXPECT_REFUSED(make(joined, {{"a", {1 << 24}}, {"b", {1}}}), "part 'b': it ends after");
  EXPECT_REFUSED(make({{4}}, {{"a", {3}}, {.name = "b", .shape = {1}, .start = 2}}), "start after");
  EXPECT_REFUSED(make({{4}}, {{"a", {5}}}), "it ends after 4 values");
}

}  // namespace
}  // namespace qflint::test
