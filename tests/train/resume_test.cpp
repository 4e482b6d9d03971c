#include <cmath>
#include <map>

#include "agents/checkpoint.h"
#include "envs/registry.h"
#include "policy/model.h"
#include "support/messages.h"
#include "support/small_runs.h"
#include "train/trainer.h"

namespace qflint::test {
namespace {

namespace fs = std::filesystem;

std::string steps_flag(int steps) { return fmt::format("steps={}", steps); }

/// Each row without its seconds.
std::string timeless_metrics(const fs::path& folder) {
  std::istringstream lines(contents(folder / "metrics.csv"));
  std::string rows;
  for (std::string line; std::getline(lines, line); rows += line + '\n') {
    const std::size_t start = line.find(',', line.find(',', line.find(',') + 1) + 1);
    line.erase(start, line.find(',', start + 1) - start);
  }
  return rows;
}

std::map<fs::path, std::string> files_under(const fs::path& folder) {
  std::map<fs::path, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files[relative(entry.path(), folder)] = contents(entry.path());
  }
  return files;
}

void expect_same_run(const fs::path& resumed, const fs::path& unbroken) {
  EXPECT_EQ(timeless_metrics(resumed), timeless_metrics(unbroken));
  EXPECT_EQ(EventLog::steps_in(resumed), EventLog::steps_in(unbroken));
  EXPECT_EQ(differing_tensors(resumed / RunFolder::checkpoint_file,
                              unbroken / RunFolder::checkpoint_file),
            "");
  std::map<fs::path, std::string> files = files_under(resumed);
  for (const auto& [name, bytes] : files_under(unbroken)) {
    if (name.extension() == ".safetensors" && name != RunFolder::checkpoint_file) {
      EXPECT_TRUE(files[name] == bytes) << name;
    }
    files.erase(name);
  }
  for (const auto& [name, bytes] : files)
    EXPECT_TRUE(name.string().starts_with("earlier-policy-")) << name;
}

/// A built-in environment, of which `spoil` sees every step.
class Spoilt : public Env {
 public:
  Spoilt(std::unique_ptr<Env> env, std::function<void(Step&)> spoil)
      : env_(std::move(env)), spoil_(std::move(spoil)) {}
  [[nodiscard]] ObservationSpace observation_space() const override {
    return env_->observation_space();
  }
  [[nodiscard]] ActionSpace action_space() const override { return env_->action_space(); }
  Observation reset(std::optional<std::uint64_t> seed) override { return env_->reset(seed); }
  Step step(Action action) override {
    Step step = env_->step(action);
    spoil_(step);
    return step;
  }
  [[nodiscard]] std::optional<std::string> save_state() const override {
    return env_->save_state();
  }

 private:
  std::unique_ptr<Env> env_;
  std::function<void(Step&)> spoil_;
};

/// The message of the Error that ends a run.
std::string failure_of(SmallRun& run, const fs::path& folder) {
  try {
    run.train_in(folder);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

struct Resume : testing::Test {
  /// Spoils the step that is `count` steps on, over all the run's environments.
  static void spoil_after(int count, SmallRun& run, const std::function<void(Step&)>& spoil) {
    const auto left = std::make_shared<int>(count);
    run.make = [=, make = run.make] {
      return std::make_unique<Spoilt>(make(), [=](Step& step) {
        if (--*left == 0) spoil(step);
      });
    };
  }

  TemporaryFolder temporary;
  const fs::path folder = temporary / "run";
  const fs::path unbroken = temporary / "unbroken";
  const fs::path checkpoint = folder / RunFolder::checkpoint_file;
};

TEST_F(Resume, WritesWhatAnUnbrokenRunWould) {
  for (const std::string& name : small_runs) {
    SCOPED_TRACE(name);
    SmallRun(name).train_in(unbroken / name);
    // Between rows, at a row, at an evaluation, and at the end twice over.
    for (const int steps : {61, 100, 140, 240, 240}) {
      EXPECT_EQ(SmallRun(name, {steps_flag(steps)}).train_in(folder / name).progress.inexact, "");
    }
    expect_same_run(folder / name, unbroken / name);
  }
}

TEST_F(Resume, RollsBackAnAgentAndAFolderThatAreAheadOfTheCheckpoint) {
  for (const char* name : {"dqn_cartpole", "sac_pendulum"}) {
    SCOPED_TRACE(name);
    SmallRun(name).train_in(unbroken / name);
    SmallRun(name, {"steps=20"}).train_in(folder / name);
    const std::string early = contents(folder / name / RunFolder::checkpoint_file);
    SmallRun run(name, {"steps=400"});
    run.train_in(folder / name);
    write_file(folder / name / RunFolder::checkpoint_file, early);
    append_file(folder / name / "metrics.csv", "425,38");
    append_file(folder / name / "checkpoint.safetensors.0.partial", "half");

    run.config.train.steps = 240;
    run.train_in(folder / name);
    EXPECT_EQ(timeless_metrics(folder / name), timeless_metrics(unbroken / name));
    EXPECT_TRUE(bits_of(run.agent->policy()) ==
                bits_of(Agent::load(unbroken / name / RunFolder::checkpoint_file)->policy()));
    std::map<fs::path, std::string> files = files_under(folder / name);
    files.erase("earlier-policy-1.safetensors");
    EXPECT_EQ(files.size(), files_under(unbroken / name).size());
  }
}

TEST_F(Resume, SetsAsideOnlyAPolicyThatItWillNotFindAgain) {
  const auto best_after = [&](const std::vector<std::string>& changes) {
    SmallRun("dqn_cartpole", changes).train_in(folder);
    return contents(folder / RunFolder::policy_file);
  };
  const std::string closing = best_after({"steps=60"});
  const std::string early = contents(checkpoint);
  best_after({"steps=72"});
  EXPECT_TRUE(contents(folder / "earlier-policy-1.safetensors") == closing);
  const std::string later = best_after({"steps=90"});  // The one at 72 was on the schedule.
  write_file(checkpoint, early);                       // As if it had been killed.
  EXPECT_TRUE(best_after({"steps=90"}) == later);
  EXPECT_FALSE(exists(folder / "earlier-policy-2.safetensors"));

  write_file(checkpoint, early);
  best_after({"steps=90", "optimizer.learning_rate=1e-5"});
  EXPECT_TRUE(contents(folder / "earlier-policy-2.safetensors") == later);
}

TEST_F(Resume, LeavesARunThatReachedItsScoreAsItIs) {
  for (int time = 0; time < 2; ++time) {
    const TrainResult result = SmallRun("dqn_cartpole", {"evaluation.stop_at=1"}).train_in(folder);
    EXPECT_EQ(result.progress.counts.steps, 72);
  }
  SmallRun("dqn_cartpole").train_in(folder);
  SmallRun("dqn_cartpole").train_in(unbroken);
  expect_same_run(folder, unbroken);
}

TEST_F(Resume, SaysWhyItIsNotExact) {
  const auto why = [&](const std::vector<std::string>& before,
                       const std::vector<std::string>& after) {
    fs::remove_all(folder);
    SmallRun first("dqn_cartpole", before);
    first.config.train.steps = 100;
    first.train_in(folder);
    const Progress progress = SmallRun("dqn_cartpole", after).train_in(folder).progress;
    EXPECT_EQ(progress.counts.steps, 240);
    return progress.inexact;
  };
  EXPECT_EQ(why({"checkpoint.replay=false"}, {}), "the replay was not saved");
  EXPECT_EQ(why({}, {"optimizer.learning_rate=1e-5"}), "optimizer.learning_rate was 0.0005");
  EXPECT_TRUE(mentions(why({"device=eigen"}, {}), "it ran on eigen"));
  EXPECT_EQ(why({}, {"threads=2", "log_every=7"}), "");
}

TEST_F(Resume, StartsNewEpisodesWhereEnvironmentsCannotBeRestored) {
  const auto resume = [&](std::int64_t steps) {
    Dqn agent = Player(toy(true), {.batch_size = 8, .compute = {.device = "cpu"}}).agent;
    return train(agent, toy(true),
                 {.steps = steps, .log_every = 10, .folder = folder, .resume = true});
  };
  EXPECT_EQ(resume(25).progress.inexact, "");
  EXPECT_EQ(resume(50).progress.inexact,
            "the environments start new episodes (they cannot save their state)");
  EXPECT_EQ(std::ranges::count(contents(folder / "metrics.csv"), '\n'), 6);

  SmallRun("dqn_cartpole", {"steps=50"}).train_in(unbroken);
  SmallRun run("dqn_cartpole");
  spoil_after(0, run, {});
  EXPECT_TRUE(mentions(run.train_in(unbroken).progress.inexact, "cannot restore a state"));
}

TEST_F(Resume, RefusesAnotherAgentOrADamagedRunAndChangesNothing) {
  SmallRun("dqn_cartpole", {"steps=100"}).train_in(folder);
  const auto refused = [&](SmallRun run, const char* cause) {
    const auto before = files_under(folder);
    EXPECT_REFUSED(run.train_in(folder), cause);
    EXPECT_TRUE(files_under(folder) == before) << cause;
    EXPECT_EQ(run.agent->counts().steps, 0) << cause;
  };
  refused(SmallRun("dqn_cartpole", {"gamma=0.5"}), "it has gamma = 0.99, not 0.5");
  refused(SmallRun("dqn_cartpole", {"env.name=acrobot"}), "observation.shape = [4], not [6]");
  refused(SmallRun("sac_pendulum"), "it has agent = dqn, not sac");
  forge(checkpoint, [](Safetensors& file) {
    element<std::int64_t>(file, "run.environments.states.sizes") = std::int64_t{1} << 50;
  });
  refused(SmallRun("dqn_cartpole"), "run.environments.states.sizes");
  append_file(checkpoint, "x");
  refused(SmallRun("dqn_cartpole"), "bytes after its last tensor");
  SmallRun("dqn_cartpole").agent->save(checkpoint);
  refused(SmallRun("dqn_cartpole"), "an agent, but no run");
  fs::remove(checkpoint);
  refused(SmallRun("dqn_cartpole"), "has no checkpoint.safetensors");
  EXPECT_REFUSED(SmallRun("dqn_cartpole").train_in(""), "without its folder");
}

TEST_F(Resume, DisablesAnAgentThatTookInPartOfABadCheckpoint) {
  SmallRun("dqn_cartpole", {"steps=100"}).train_in(folder);
  forge(checkpoint, [](Safetensors& file) { element<int>(file, "replay.actions") = 7; });
  SmallRun run("dqn_cartpole");
  EXPECT_REFUSED(run.train_in(folder), "replay.actions");
  EXPECT_REFUSED(run.agent->learn(), "make a new one");
  EXPECT_REFUSED((void)run.agent->policy(), "make a new one");
  EXPECT_REFUSED(run.agent->update_target(1), "make a new one");
  EXPECT_REFUSED(run.train_in(folder), "make a new one");
}

TEST_F(Resume, LetsOneRunAtATimeIntoAFolder) {
  SmallRun first("dqn_bitflip");
  first.config.train.folder = folder;
  {
    const Trainer holder(*first.agent, first.make, first.config.train);
    EXPECT_REFUSED(SmallRun("dqn_bitflip").train_in(folder), "in use by another run");
  }
  append_file(folder / "config.toml.0.partial", "a killed run's");
  train(*first.agent, first.make, first.config.train);
  EXPECT_FALSE(exists(folder / "config.toml.0.partial"));
  EXPECT_REFUSED(train(*first.agent, first.make, first.config.train), "It can be resumed");
}

TEST_F(Resume, OutlivesANumberThatIsNotFinite) {
  SmallRun("dqn_cartpole").train_in(unbroken);
  static constexpr std::array<float, 4> broken = {0, 0, INFINITY, 0};
  const std::pair<std::function<void(Step&)>, const char*> faults[] = {
      {[](Step& step) { step.reward = NAN; }, "after step 63: the reward is nan"},
      {[](Step& step) { step.observation = broken; },
       "after step 63: value 2 of the observation is inf"}};
  for (const auto& [spoil, cause] : faults) {
    fs::remove_all(folder);
    SmallRun run("dqn_cartpole", {"checkpoint.every=30"});
    spoil_after(65, run, spoil);
    EXPECT_TRUE(mentions(failure_of(run, folder), cause));
    EXPECT_EQ(run.agent->counts().steps, 63);  // None of that round of three was stored.
    EXPECT_EQ(Agent::load(checkpoint)->counts().steps, 60);
    SmallRun("dqn_cartpole").train_in(folder);
    expect_same_run(folder, unbroken);
  }
  SmallRun run("dqn_cartpole");
  spoil_after(73, run, faults[0].first);  // The first step of an evaluation.
  EXPECT_TRUE(mentions(failure_of(run, temporary / "evaluation"), "the reward is nan"));
}

TEST_F(Resume, FollowsADivergenceWithALowerLearningRate) {
  const std::pair<const char*, std::string> cases[] = {{"dqn_cartpole", "optimizer"},
                                                       {"sac_pendulum", "critic.optimizer"},
                                                       {"ddpg_pendulum", "actor.optimizer"}};
  for (const auto& [name, optimizer] : cases) {
    const std::string role =
        optimizer == "optimizer" ? "network" : optimizer.substr(0, optimizer.find('.'));
    std::vector<std::string> changes = {fmt::format("{}.hidden=[9,9,9,9,9,9,9]", role),
                                        "steps=100"};
    SmallRun(name, changes).train_in(folder / name);
    const std::string good = contents(folder / name / RunFolder::checkpoint_file);

    changes.back() = "steps=240";
    SmallRun wild(name, {changes[0], fmt::format("{}.learning_rate=1e6", optimizer)});
    EXPECT_TRUE(mentions(failure_of(wild, folder / name), "learning diverged by step 1")) << name;
    EXPECT_LE(wild.agent->counts().steps, 140) << name;
    EXPECT_TRUE(contents(folder / name / RunFolder::checkpoint_file) == good) << name;
    EXPECT_TRUE(model_of(Policy::load(folder / name / RunFolder::policy_file))->finite());
    EXPECT_EQ(SmallRun(name, changes).train_in(folder / name).progress.counts.steps, 240);
  }
  SmallRun early("dqn_cartpole", {"network.hidden=[9,9,9,9,9,9,9]", "optimizer.learning_rate=1e6"});
  EXPECT_TRUE(mentions(failure_of(early, unbroken), "The last finite policy is kept"));
  EXPECT_TRUE(model_of(Policy::load(unbroken / RunFolder::policy_file))->finite());
}

TEST(EnvironmentState, RestoresEveryBuiltInTaskAtAnyStep) {
  for (const std::string& name : env_names()) {
    const EnvSettings settings = {.name = name, .height = 16, .width = 16};
    const std::unique_ptr<Env> env = make_env(settings);
    const std::unique_ptr<Env> copy = make_env(settings);
    const ActionSpace space = env->action_space();
    env->reset(5);
    copy->reset(6);
    std::minstd_rand random;
    for (int time = 0; time < 560; ++time) {
      if (time % 93 == 0) copy->restore_state(env->save_state().value());
      std::vector<float> values(space.low.size());
      for (float& value : values) value = static_cast<float>(random() % 300) / 100 - 1.5F;
      const Action action =
          space.continuous() ? Action(values) : static_cast<int>(random() % space.count);
      const Step expected = env->step(action);
      const Step got = copy->step(action);
      ASSERT_TRUE(std::ranges::equal(got.observation.bytes(), expected.observation.bytes()))
          << name;
      ASSERT_EQ(got.reward, expected.reward) << name;
      ASSERT_EQ(got.truncated, expected.truncated) << name;
      if (!got.terminated && !got.truncated) continue;
      const std::string ended = env->save_state().value();
      copy->restore_state(ended);
      if (time > 500) {
        const std::size_t action_bytes = 4 * std::max<std::size_t>(values.size(), 1);
        EXPECT_REFUSED(copy->restore_state(ended + std::string(action_bytes, '\0')), "has ended");
        EXPECT_REFUSED(copy->restore_state("short"), "not a state");
      }
      env->reset({});
      copy->reset({});
    }
  }
}

}  // namespace
}  // namespace qflint::test
