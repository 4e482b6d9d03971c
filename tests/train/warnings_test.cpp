// Each way to spoil a run is warned of, and its nearest healthy neighbour is not.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/messages.h"
#include "support/small_runs.h"
#include "train/foresight.h"

namespace qflint::test {
namespace {

/// As lines of "kind: message".
Progress run_preset(const std::string& name, std::vector<std::string> changes) {
  changes.insert(changes.begin(), {"device=cpu", "evaluation.episodes=1"});
  const PresetSettings preset(name, changes);
  const EnvFactory make = built_in(preset.env());
  const auto agent = preset.make_agent(make()->observation_space(), make()->action_space());
  return train(*agent, make, preset.train()).progress;
}

std::string warnings_of(const std::string& preset, const std::vector<std::string>& changes) {
  return listed(run_preset(preset, changes).warnings);
}

TEST(Warnings, ARunWithNoUpdateIsToldWhy) {
  for (const auto& [change, cause] : std::vector<std::pair<std::string, std::string>>{
           {"learning_starts=400", "learning_starts holds back the first update until step 400"},
           {"learn_every=500", "learn_every is 500"},
           {"batch_size=400", "an update needs more than a batch_size of 400"}}) {
    EXPECT_TRUE(mentions(warnings_of("cartpole", {"steps=300", "learning_starts=0", change}),
                         "no_updates: nothing was learnt in 300 steps: " + cause));
  }
  EXPECT_EQ(warnings_of("cartpole", {"steps=300", "learning_starts=290"}), "");
}

TEST(Warnings, HindsightNeedsItsEpisodesToFitInTheirRings) {
  const auto with = [](const char* capacity) {
    return warnings_of("recipe-her", {"steps=200", "env.bits=40", "batch_size=8", capacity});
  };
  EXPECT_TRUE(mentions(with("replay.capacity=30"),
                       "episode_too_long: an episode is longer than "
                       "the 30 slots that replay.capacity gives"));
  EXPECT_EQ(with("replay.capacity=90"), "");
}

TEST(Warnings, WeightsThatDoNotMove) {
  const auto with = [](const char* change) {
    return warnings_of("recipe-per", {"steps=400", "learning_starts=100", change});
  };
  EXPECT_TRUE(mentions(with("optimizer.learning_rate=1e-12"), "still_weights"));
  EXPECT_TRUE(mentions(with("optimizer.max_gradient_norm=1e-20"), "still_weights"));
  EXPECT_EQ(with("optimizer.learning_rate=1e-5"), "");
}

TEST(Warnings, ARateThatHasDecayedToNothing) {
  const auto with = [](const char* last_rate) {
    return warnings_of("cartpole", {"steps=400", "learning_starts=0", "batch_size=8",
                                    "optimizer.decay_steps=200", last_rate});
  };
  EXPECT_TRUE(mentions(with("optimizer.final_learning_rate=0"), "0 since step 200 of 400"));
  EXPECT_EQ(with("optimizer.final_learning_rate=1e-5"), "");
}

/// One step, which pays for an action near `best`.
class Dial final : public Env {
 public:
  explicit Dial(float best) : best_(best) {}
  [[nodiscard]] ObservationSpace observation_space() const override { return {.shape = {1}}; }
  [[nodiscard]] ActionSpace action_space() const override { return {.low = {-1}, .high = {1}}; }
  Observation reset(std::optional<std::uint64_t> /*seed*/) override { return seen_; }
  Step step(Action action) override { return {seen_, -std::abs(action.values[0] - best_), true}; }

 private:
  float best_;
  std::array<float, 1> seen_ = {1};
};

/// The warnings of an actor that has first been driven far into its upper bound.
std::string after_saturation(float best, double penalty) {
  Ddpg agent(Dial(0).observation_space(), Dial(0).action_space(),
             {.batch_size = 32,
              .learning_starts = 50,
              .random_steps = 10'000,
              .actor = {.hidden = {8}, .optimizer = {.learning_rate = 0.03}},
              .critic = {.hidden = {16}, .optimizer = {.learning_rate = 0.01}},
              .replay = {.capacity = 100},
              .compute = {.device = "cpu"},
              .saturation_penalty = penalty});
  const auto dial = [](float at) { return [=] { return std::make_unique<Dial>(at); }; };
  (void)train(agent, dial(5), {.steps = 300});
  return listed(train(agent, dial(best), {.steps = 900}).progress.warnings);
}

TEST(Warnings, AnActorThatIsStuckAtItsBoundsAndItsCure) {
  EXPECT_TRUE(mentions(after_saturation(0, 0), "saturated_actor: the actor is saturated: 100%"));
  EXPECT_EQ(after_saturation(0, 1e-3), "");
  EXPECT_FALSE(mentions(after_saturation(5, 0), "saturated_actor"));  // There the bound is best.
}

TEST(Warnings, AConfigThatCouldNotBeReadBack) {
  EXPECT_FALSE(foresee_config_file("steps = 1"));
  const std::string vast = fmt::format("text = '{}'", std::string(2'000'000, 'x'));
  EXPECT_EQ(foresee_config_file(vast).value().kind, "unreadable_config");
}

TEST(Warnings, LookingForThemChangesNothingThatIsLearnt) {
  for (const std::string& name : small_runs) {
    std::vector<std::string> bits;
    for (const bool look : {false, true}) {
      const SmallRun run(name);
      Rollout rollout(run.make, run.agent->environments(), 0);
      while (run.agent->counts().updates < 6) {
        run.agent->step(rollout.step(*run.agent));
        if (look) (void)run.agent->warnings();
      }
      bits.push_back(bits_of(run.agent->policy()));
    }
    EXPECT_EQ(bits[0], bits[1]) << name;
  }
}

TEST(Warnings, AScoreThatHasReachedItsStopAlready) {
  const TemporaryFolder folder;
  const std::vector<std::string> changes = {"steps=1e6", "evaluation.stop_at=1"};
  (void)SmallRun("dqn_cartpole", changes).train_in(folder / "run");
  const Progress again = SmallRun("dqn_cartpole", changes).train_in(folder / "run").progress;
  EXPECT_TRUE(mentions(listed(again.warnings), "has reached evaluation.stop_at already"));
}

TEST(Warnings, APolicyThatNoFileCanHoldIsKnownBeforeTheFirstStep) {
  const TemporaryFolder folder;
  SmallRun run("dqn_cartpole");
  run.config.train.notes["essay"].resize(33'000'000, 'x');
  std::string first;
  (void)train(*run.agent, run.make, run.config.train, [&](const Progress& progress) {
    if (progress.counts.steps == 0) first = listed(progress.warnings);
    return false;
  });
  EXPECT_TRUE(mentions(first, "cannot_save"));
  EXPECT_REFUSED(run.train_in(folder / "run"), "this run's policy cannot be saved");
  EXPECT_FALSE(exists(folder / "run"));
}

TEST(Warnings, AnEvaluationThatMaxStepsCuts) {
  const Progress end = run_preset("mountaincar", {"steps=64", "evaluation.max_steps=7"});
  EXPECT_TRUE(mentions(listed(end.warnings), "episode_cut: evaluation.max_steps cut 1 of"));
  EXPECT_EQ(end.final.value().return_mean, -7);
  EXPECT_EQ(end.final.value().cut_episodes, 1);
}

}  // namespace
}  // namespace qflint::test
