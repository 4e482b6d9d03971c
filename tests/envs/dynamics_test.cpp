// Tasks that a user writes for every device.
#include "qflint/dynamics.hpp"

#include "kernels/tasks/task.h"
#include "support/devices.h"
#include "support/messages.h"
#include "support/on_host.h"
#include "support/small_runs.h"
#include "support/walk.h"

namespace qflint::test {
namespace {

TEST(Tasks, SinesAreExactToADouble) {
  for (double angle = -1000; angle < 1000; angle += 0.0371) {
    const auto [sin, cos] = kernels::tasks::sin_cos(angle);
    ASSERT_NEAR(sin, std::sin(angle), 3e-16) << angle;
    ASSERT_NEAR(cos, std::cos(angle), 3e-16) << angle;
  }
  EXPECT_TRUE(std::isnan(kernels::tasks::sin_cos(NAN).cos));
}

DqnSettings walker(const ComputeSettings& compute = {"cpu"}) {
  return {.environments = 5,
          .batch_size = 8,
          .learn_every = 5,
          .network = {.hidden = {8}},
          .compute = compute};
}

QFLINT_ON_MAIN_DEVICES(OwnTaskOn);

TEST_P(OwnTaskOn, LearnsWhatItWouldOnTheHostAndResumesExactly) {
  const TemporaryFolder folder;
  const auto learnt = [&](const EnvFactory& make, const char* name, std::int64_t steps) {
    Dqn agent(Walk::observation_space(), Walk::action_space(), walker(compute()));
    const TrainSettings settings = {.steps = steps, .folder = folder / name, .resume = true};
    EXPECT_EQ(train(agent, make, settings).progress.inexact, "");
    return bits_of(agent.policy());
  };
  const EnvFactory make = dynamics::factory(Walk());
  learnt(make, "batched", 45);
  EXPECT_TRUE(learnt(make, "batched", 100) == learnt(on_host(make), "hosted", 100));
}

TEST(OwnTask, AValueThatIsNotFiniteIsNamed) {
  Dqn agent(Walk::observation_space(), Walk::action_space(), walker());
  EXPECT_REFUSED(train(agent, dynamics::factory(Walk{.prize = INFINITY}), {.steps = 2000}),
                 "gave an observation or a reward that is not finite");
}

/// Each episode starts further on than the last.
struct Curriculum : Walk {
  static void reset(float& place, dynamics::Random& /*random*/) { place += 100; }
};

TEST(OwnTask, WhatItCarriesFromEpisodeToEpisodeIsSaved) {
  const EnvFactory make = dynamics::factory(Curriculum());
  const std::unique_ptr<Env> env = make();
  const std::unique_ptr<Env> copy = make();
  env->reset(1);
  env->reset({});
  copy->restore_state(env->save_state().value());
  EXPECT_EQ(copy->reset({}).floats()[0], 300);
}

struct Misfit : Walk {
  [[nodiscard]] ObservationSpace observation_space() const { return {.shape = {1}, .type = type}; }
  [[nodiscard]] ActionSpace action_space() const { return {2, masked}; }

  ElementType type = ElementType::float32;
  bool masked = false;
};

struct Oversized : Walk {
  static constexpr int observation_size = 2;
};

TEST(OwnTask, OneThatCannotRunIsRefused) {
  EXPECT_REFUSED((void)dynamics::factory(Walk{.time_limit = 0}), "time_limit is at least 1");
  EXPECT_REFUSED((void)dynamics::factory(Misfit{{}, ElementType::uint8}), "are floats");
  EXPECT_REFUSED((void)dynamics::factory(Misfit{{}, ElementType::float32, true}), "no masks");
  EXPECT_REFUSED((void)dynamics::factory(Oversized()), "observation_size is 2");
}

/// One agent gains what the other loses.
struct Duel {
  using State = float;
  static constexpr int time_limit = 10;

  static ObservationSpace observation_space() { return {.shape = {2}, .agents = {1, 1}}; }
  static ActionSpace action_space() { return {.low = {-1, -1}, .high = {1, 1}, .agents = {1, 1}}; }
  static void reset(float& lead, dynamics::Random& /*random*/) { lead = 0; }
  static dynamics::TeamOutcome<2> step(float& lead, dynamics::Action action,
                                       dynamics::Random& /*random*/) {
    lead = action.values[0] - action.values[1];
    return {{lead, -lead}};
  }
  static void observe(const float& lead, float* seen) { seen[0] = seen[1] = lead; }
};

TEST(OwnTask, IsWarnedOfThoughTheHostSeesNoneOfItsSteps) {
  Maddpg agent(Duel::observation_space(), Duel::action_space(), {.batch_size = 8});
  const Progress progress = train(agent, dynamics::factory(Duel()), {.steps = 50}).progress;
  ASSERT_EQ(progress.warnings.size(), 1U);
  EXPECT_EQ(progress.warnings[0].kind, "rivals");
  EXPECT_EQ(progress.final.value_or(Score{}).agent_returns.size(), 2U);
}

TEST(OwnTask, ASnapshotThatIsImpossibleIsRefused) {
  const TemporaryFolder folder;
  SmallRun("dqn_batch", {"steps=30"}).train_in(folder.path());
  forge(folder / "checkpoint.safetensors", [](Safetensors& file) {
    element<std::uint8_t>(file, "run.environments.states.values", 19) = 0x7F;  // In its steps.
  });
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "the environments start new episodes",
                      SmallRun("dqn_batch").train_in(folder.path()).progress.inexact);
}

}  // namespace
}  // namespace qflint::test
