#include "support/messages.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

EnvSettings in_library(const std::string& name, const std::string& options = "") {
  return {.name = "lib:" QFLINT_LIBRARIES "/" + name + ".module", .options = options};
}

/// Three counters that have been reset.
struct LibraryCounters {
  explicit LibraryCounters(const std::string& options)
      : envs(make_envs(built_in(in_library("counter", options)), 3)),
        step(envs->observation_space(), envs->action_space(), 3) {
    envs->reset({}, step.observations);
  }
  void advance(Action action = 0) { envs->step(std::vector(3, action), step); }

  std::unique_ptr<VectorEnv> envs;
  VectorStep step;
};

TEST(LibraryEnv, StepsAsOneBatchAndKeepsAnEpisodesLastObservation) {
  LibraryCounters counters("goal");
  const auto values = [](const Observation& seen) {
    return std::vector(seen.floats().begin(), seen.floats().end());
  };
  for (const int count : {1, 2, 0, 1}) {
    counters.advance();
    EXPECT_EQ(values(counters.step.observations[2]), (std::vector<float>{3, 1.0F * count}));
    EXPECT_EQ(counters.step.terminated[2], count == 0);
    EXPECT_EQ(counters.step.successes[2], count == 0);
    if (count > 0) continue;
    EXPECT_EQ(values(counters.step.final_observations[2]), (std::vector<float>{3, 3}));
  }
}

#ifndef _WIN32  // There a library cannot be changed while it is loaded.
TEST(LibraryEnv, OneThatWasBuiltAgainIsRefused) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder / "counter.module";
  std::filesystem::copy_file(QFLINT_LIBRARIES "/counter.module", path);
  const EnvSettings settings = {.name = "lib:" + path.string()};
  for (int i = 0; i < 2; ++i) EXPECT_NE(make_env(settings), nullptr);
  last_write_time(path, last_write_time(path) + std::chrono::seconds(1));
  EXPECT_REFUSED(std::ignore = make_env(settings), "has changed since this process loaded it");
}
#endif

TEST(LibraryEnv, ThoseWithDifferentOptionsStayApart) {
  int made = 0;
  const auto envs =
      make_envs([&] { return make_env(in_library("counter", std::to_string(made++))); }, 2);
  ObservationBatch seen(envs->observation_space(), envs->action_space(), 2);
  envs->reset({}, seen);
  EXPECT_EQ(seen[0].floats()[0], 1);
}

TEST(LibraryEnv, CarriesBytesMasksAndATeamsRewards) {
  LibraryCounters images("bytes");
  images.advance(1);
  EXPECT_TRUE(std::ranges::equal(images.step.observations[2].pixels(), std::array{0, 0, 1}));
  EXPECT_TRUE(std::ranges::equal(images.step.observations[2].mask(), std::array{1, 0}));

  LibraryCounters team("team");
  team.advance(std::array{5.0F, 4.0F});
  EXPECT_EQ(team.step.agent_rewards, (std::vector<float>{1, 4, 1, 4, 1, 4}));
  EXPECT_EQ(team.step.rewards, std::vector<float>(3, 2.5F));
}

TEST(LibraryEnv, NamesWhatIsWrongWithALibrary) {
  const std::pair<EnvSettings, const char*> cases[] = {
      {in_library("absent"), "absent.module: there is no such file"},
      {{.name = "lib:"}, "there is no such file"},
      {{.name = "lib:libm.so.6"}, "there is no such file"},
      {{.name = "lib:" QFLINT_FIXTURES "/runs/dqn_home.toml"}, "cannot load lib:"},
      {in_library("newer"), "written for version 2 of qflint/env.h, and this qflint has version 1"},
      {in_library("no_step"), "has no function qflint_env_step"},
      {in_library("no_restore"), "has no function qflint_env_restore"},
      {in_library("counter", "no_spaces"), "qflint_env_describe left a space null"},
      {in_library("counter", "typo"), "the observation space:1: unknown setting 'shpe'"},
      {in_library("counter", "text"), "float32 or uint8, not text"}};
  for (const auto& one : cases) EXPECT_REFUSED(std::ignore = make_env(one.first), one.second);
}

TEST(LibraryEnv, NamesWhatItWroteWrongly) {
  const std::pair<const char*, const char*> cases[] = {
      {"silent_failure", "qflint_env_create failed: it gave 7"},
      {"bad_reset", "qflint_env_reset wrote inf for value 0 of the observation of environment 0"},
      {"bad_observation",
       "qflint_env_step wrote nan for value 1 of the observation of environment 2"},
      {"bad_reward", "qflint_env_step wrote -inf for the reward of environment 2"},
      {"failure", "qflint_env_step failed: the \\x1b game crashedxxx"}};
  for (const auto& one : cases) EXPECT_REFUSED(LibraryCounters(one.first).advance(), one.second);
  EXPECT_REFUSED(LibraryCounters("").advance(2), "action 2 is not among 0 to 1");
  EXPECT_REFUSED(make_env(in_library("counter"))->step(0), "before its first reset");
}

TEST(LibraryEnv, TheExampleMovesAsTheBuiltInCartPoleDoes) {
  const PresetSettings preset("cartpole-ppo", {"device=cpu"});
  const std::unique_ptr<Env> own = make_env({});
  const auto agent = preset.make_agent(own->observation_space(), own->action_space());
  auto [progress, policy] = train(*agent, built_in(in_library("cartpole")), preset.train());
  EXPECT_GE(progress.best->return_mean, 475);
  EXPECT_GE(evaluate(policy, *own, 20, 1).return_mean, 475);
}

TEST(LibraryEnv, ResumesExactlyOnlyIfItCanSaveItsState) {
  for (const auto& [name, environments] :
       {std::pair{"cartpole", 1}, {"cartpole", 3}, {"counter", 3}}) {
    const TemporaryFolder folder;
    const std::vector<std::string> changes = {"env.name=" + in_library(name).name,
                                              fmt::format("environments={}", environments)};
    const auto train_to = [&](const char* run, int steps) {
      SmallRun small("dqn_cartpole", changes);
      small.config.train.steps = steps;
      return small.train_in(folder / run).progress.inexact;
    };
    train_to("whole", 300);
    train_to("parts", 150);
    const std::string inexact = train_to("parts", 300);
    if (std::string(name) == "counter") {
      EXPECT_TRUE(mentions(inexact, "they cannot save their state"));
      continue;
    }
    EXPECT_EQ(inexact, "");
    EXPECT_EQ(differing_tensors(folder / "whole/checkpoint.safetensors",
                                folder / "parts/checkpoint.safetensors"),
              "");
  }
  const std::unique_ptr<Env> env = make_env(in_library("cartpole"));
  env->reset(0);
  EXPECT_REFUSED(env->restore_state(*env->save_state() + "x"), "that is not a cart's state");
  EXPECT_REFUSED(env->restore_state("x"), "cut short");
}

}  // namespace
}  // namespace qflint::test
