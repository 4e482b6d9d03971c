#include "agents/checkpoint.h"

#include <cmath>

#include "io/json.h"
#include "policy/model.h"
#include "support/allocations.h"
#include "support/devices.h"
#include "support/messages.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

void play_until(std::int64_t steps, Agent& agent, Rollout& rollout) {
  while (agent.counts().steps < steps) agent.step(rollout.step(agent));
}

/// A small run's agent with its environments.
struct Learning : SmallRun {
  using SmallRun::SmallRun;
  void play(std::int64_t steps) { play_until(steps, *agent, rollout); }

  Rollout rollout{make, agent->environments(), 0};
};

template <class Base>
struct WithFiles : Base {
  TemporaryFolder folder;
  const std::filesystem::path path = folder / "agent.safetensors";
  const std::filesystem::path other = folder / "other.safetensors";
};

using Checkpoints = WithFiles<testing::Test>;
QFLINT_ON_DEVICES(CheckpointOn, WithFiles<DeviceTest>, main_devices());

TEST_P(CheckpointOn, GoesOnBitForBit) {
  // The emulator is slow, so it is spared the later steps.
  const bool emulated = real_devices().size() < main_devices().size() && compute().device == "cuda";
  const std::vector<int> stops = emulated ? std::vector{42, 48} : std::vector{0, 7, 42, 131, 190};
  for (const std::string& name : small_runs) {
    const std::vector<std::string> device = {fmt::format("device='{}'", compute().device)};
    Learning unbroken(name, device);
    unbroken.play(stops.back());
    unbroken.agent->save(other);

    Learning broken(name, device);
    for (const int stop : stops) {
      broken.play(stop);
      broken.agent->save(path);
      broken.agent = Agent::load(path, {compute()});
    }
    EXPECT_GT(broken.agent->counts().updates, 0) << name;
    EXPECT_EQ(differing_tensors(path, other), "") << name;
  }
}

TEST_P(CheckpointOn, MovesToAndFromTheCpu) {
  for (const std::string& name : small_runs) {
    Learning run(name);
    run.play(120);
    run.agent->save(path);
    std::unique_ptr<Agent> there = Agent::load(path, {compute()});
    EXPECT_TRUE(there->device().starts_with(compute().device));
    there->save(other);
    EXPECT_EQ(differing_tensors(path, other), "") << name;

    const bool has_replay = Checkpoint(path).buffer_name() == "replay";
    const std::int64_t before = there->counts().updates;
    if (has_replay) {
      there->learn();
      run.agent->learn();
    }
    while (there->counts().updates == before) {
      const std::span<const Transition> steps = run.rollout.step(*run.agent);
      run.agent->save(path);
      there = Agent::load(path, {compute()});
      there->step(steps);
      run.agent->step(steps);
    }
    // The terms of PPO's loss have either sign, and cancel.
    const auto figure = has_replay ? &Statistics::loss : &Statistics::td_error;
    const float expected = run.agent->stats().*figure;
    EXPECT_NEAR(there->stats().*figure, expected, 1e-4 * expected) << name;
    there->save(other);
    const std::unique_ptr<Agent> back = Agent::load(other, {{.device = "cpu"}});
    EXPECT_TRUE(bits_of(back->policy()) == bits_of(there->policy())) << name;
  }
}

TEST_P(CheckpointOn, KeepsEpsilonsPlaceOnItsSchedule) {
  const DqnSettings settings = {.batch_size = 8,
                                .learn_every = 10,
                                .network = {.hidden = {8}},
                                .epsilon = {.start = 1, .end = 0.1, .duration = 100},
                                .replay = {.capacity = 200},
                                .compute = compute()};
  Player unbroken(toy(true), settings);
  unbroken.play(100);
  Player broken(toy(true), settings);
  broken.play(50);
  broken.agent.save(path);
  broken.agent = Dqn::load(path, {compute()});
  EXPECT_DOUBLE_EQ(broken.agent.exploration(), 0.55);
  broken.play(50);
  EXPECT_TRUE(bits_of(broken.agent.policy()) == bits_of(unbroken.agent.policy()));
}

TEST_F(Checkpoints, StreamALargeReplayAndItsTree) {
  // Observations of more than a megabyte, and more leaves than the tree is rebuilt from at a time.
  Player player(toy(), {.environments = 500,
                        .learn_every = 10'000,
                        .network = {.hidden = {}},
                        .replay = {.capacity = 70'000, .sampler = Sampler::proportional},
                        .compute = {.device = "cpu"}});
  player.play(110);
  Player wide(built_in({.name = "paddle"}),
              {.learning_starts = 1'000, .network = {.hidden = {}}, .replay = {.capacity = 400}});
  wide.play(200);
  for (Dqn* agent : {&player.agent, &wide.agent}) {
    agent->save(path);
    Dqn loaded = Dqn::load(path, {agent->settings().compute});
    for (Dqn* each : {agent, &loaded}) each->learn();
    agent->save(path);
    loaded.save(other);
    EXPECT_EQ(differing_tensors(path, other), "");
  }
}

TEST_F(Checkpoints, GiveBackTheirKindSpacesAndSettings) {
  SmallRun(small_runs[1]).agent->save(path);
  const Dqn dqn = Dqn::load(path, {{.device = "eigen"}});
  EXPECT_EQ(dqn.settings().replay.hindsight, Hindsight::episode);
  EXPECT_EQ(dqn.settings().target.min, -5);
  EXPECT_EQ(dqn.settings().compute.device, "eigen");
  EXPECT_EQ(dqn.observation_space().goal.value().desired, 5);
  EXPECT_EQ(dqn.action_space().count, 5);
  EXPECT_REFUSED((void)ActorCritic::load(path),
                 "its agent is dqn, not maddpg, ddpg, td3, sac or tqc");

  SmallRun("td3_reach").agent->save(path);
  const Td3 td3 = Td3::load(path);
  EXPECT_EQ(td3.settings().td3.delay, 3);
  EXPECT_EQ(td3.settings().target.max, INFINITY);
  EXPECT_EQ(td3.observation_space().goal.value().threshold, 0.05F);
  EXPECT_EQ(dynamic_cast<ActorCritic&>(*Agent::load(path)).algorithm(),
            ActorCritic::Algorithm::td3);
  EXPECT_REFUSED((void)Sac::load(path), "its agent is td3, not sac");
  EXPECT_REFUSED((void)Dqn::load(path), "its agent is td3, not dqn");
}

TEST_F(Checkpoints, GiveASettingThatTheyLackItsDefault) {
  SmallRun("dqn_cartpole").agent->save(path);
  forge(path, [](Safetensors& file) {
    Value description = parse_json(file.metadata["agent"]);
    auto& members = std::get<Value::Table>(description.data);
    ASSERT_EQ(std::erase_if(members, [](const auto& member) { return member.key == "epsilon"; }),
              1);
    file.metadata["agent"] = to_json(description);
  });
  EXPECT_EQ(Dqn::load(path).settings().epsilon.duration, Schedule().duration);
}

TEST_F(Checkpoints, NeedACustomJudgeAgainOnlyForHindsight) {
  DqnSettings settings = {.batch_size = 8,
                          .network = {.hidden = {8}},
                          .replay = {.capacity = 50, .hindsight = Hindsight::future},
                          .compute = {.device = "cpu"}};
  Player player(toy(true, Goal::Match::custom), settings);
  player.play(80);
  player.agent.save(path);
  EXPECT_REFUSED((void)Dqn::load(path), "custom judge");
  Dqn loaded = Dqn::load(path, {settings.compute, ToyEnv::judge});
  for (Dqn* agent : {&player.agent, &loaded}) agent->learn();
  EXPECT_TRUE(bits_of(loaded.policy()) == bits_of(player.agent.policy()));

  settings.replay.hindsight = Hindsight::none;
  Player(toy(true, Goal::Match::custom), settings).agent.save(path);
  EXPECT_EQ(Dqn::load(path).observation_space().goal.value().match, Goal::Match::custom);
  Player(toy(), settings).agent.save(path);
  EXPECT_REFUSED((void)Dqn::load(path, {.judge = ToyEnv::judge}), "no custom goal");
}

TEST_F(Checkpoints, WithoutTheReplayWaitForANewOne) {
  Learning run("dqn_cartpole");
  run.play(120);
  const std::string policy = bits_of(run.agent->policy());
  run.agent->save(path, {.replay = false});
  EXPECT_FALSE(Checkpoint(path).header().tensors.contains("replay.observations"));
  run.agent = Agent::load(path);
  EXPECT_REFUSED(run.agent->learn(), "no complete transition");
  run.play(159);  // learning_starts is 40.
  EXPECT_TRUE(bits_of(run.agent->policy()) == policy);
  run.play(160);
  EXPECT_FALSE(bits_of(run.agent->policy()) == policy);
}

TEST_F(Checkpoints, LoadAgentsThatAllocateNothing) {
  if (!counts_allocations()) GTEST_SKIP() << "this build cannot count allocations";
  Learning run("dqn_cartpole");
  run.play(30);
  run.agent->save(path);
  run.agent = Agent::load(path, {{.device = "cpu"}});
  EXPECT_EQ(allocations_in([&] { run.play(300); }), 0);
}

TEST_F(Checkpoints, AreNotReplacedByAnAgentThatHasDiverged) {
  Learning run("dqn_bitflip", {"optimizer.learning_rate=1e6", "network.hidden=[9,9,9,9,9,9,9]"});
  run.agent->save(path);
  const std::string before = contents(path);
  run.play(200);
  try {
    run.agent->save(path);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_TRUE(mentions(error.what(), "cannot save"));
    EXPECT_EQ(dynamic_cast<const InputError*>(&error), nullptr);
  }
  EXPECT_TRUE(contents(path) == before);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST_F(Checkpoints, RefuseDamageAnywhere) {
  Learning run("dqn_bitflip");
  run.play(60);
  run.agent->save(path);
  const std::string bytes = contents(path);
  for (std::size_t at = 0; at < bytes.size(); at += bytes.size() / 23) {
    std::string damaged = bytes;
    damaged[at] ^= 4;
    for (const std::string& bad : {damaged, bytes.substr(0, at)}) {
      std::filesystem::remove(other);
      append_file(other, bad);
      EXPECT_REFUSED((void)Agent::load(other), "cannot load " + other.string());
    }
  }
  EXPECT_REFUSED((void)Agent::load(folder / "absent"), "No such file");
  EXPECT_REFUSED((void)Agent::load(folder.path()), "not an ordinary file");
  run.agent->policy().save(other);
  EXPECT_REFUSED((void)Agent::load(other), "its format is 'qflint.policy'");
  forge(path, [](Safetensors& file) { file.metadata["format_version"] = "3"; });
  EXPECT_REFUSED((void)Agent::load(path), "its format version is 3");
}

TEST_F(Checkpoints, AReplayIsNotTakenToHoldWhatItsRingsSuggest) {
  Learning run("dqn_batch");
  run.play(200);
  run.agent->save(path);
  forge(path, [](Safetensors& file) {
    file.tensors.at("replay.usable").shape = {0};
    file.tensors.at("replay.usable").bytes = {};
    for (int i = 0; i < 3 * 90; ++i) element<int>(file, "replay.windows", i) = 0;
  });
  EXPECT_REFUSED(Agent::load(path)->learn(), "no complete transition");
}

TEST_F(Checkpoints, RefuseImpossibleContentsThatHaveTheRightChecksum) {
  using File = Safetensors;
  using Edit = std::function<void(File&)>;
  const auto set = []<class T>(const char* name, T value, std::size_t index = 0) -> Edit {
    return [=](File& file) { element<T>(file, name, index) = value; };
  };
  // Of the first slot that can be sampled.
  const auto set_usable = []<class T>(const char* name, int width, int column, T value) -> Edit {
    return [=](File& file) {
      element<T>(file, name, element<int>(file, "replay.usable") * width + column) = value;
    };
  };
  const auto set_setting = [](const char* assignment) -> Edit {
    return [=](File& file) {
      Value description = parse_json(file.metadata["agent"]);
      override_setting(description, assignment);
      file.metadata["agent"] = to_json(description);
    };
  };
  const auto refuses = [&](const char* name,
                           const std::vector<std::pair<Edit, const char*>>& cases) {
    Learning run(name);
    run.play(150);
    for (const auto& [edit, cause] : cases) {
      run.agent->save(path);
      forge(path, edit);
      EXPECT_REFUSED((void)Agent::load(path), cause);
    }
  };
  refuses("dqn_cartpole",
          {{set("counts.steps", std::int64_t{-1}), "'counts.steps' holds the value -1"},
           {set("counts.updates", INT64_MAX), "counts.updates"},
           {set("network.target.layers.0.weight", NAN), "layers.0.weight' holds the value nan"},
           {set("exploration.held_actions", 2), "held_actions"},
           {set("replay.actions", 2, 5), "replay.actions"},
           {set("replay.rewards", INFINITY), "replay.rewards"},
           {set("replay.observations", NAN, 9), "replay.observations"},
           {set("replay.usable", 99), "replay.usable"},
           {[](File& file) {
              element<int>(file, "replay.usable", 1) = element<int>(file, "replay.usable");
            },
            "replay.usable"},
           {set("replay.newest", std::int64_t{1} << 40), "replay.waiting"},
           {set_usable("replay.windows", 3, 0, 0), "replay.windows"},
           {set_usable("replay.windows", 3, 1, -1), "replay.windows"},
           {set_usable("replay.windows", 3, 2, 34), "replay.windows"},
           {set_usable("replay.priorities", 1, 0, 0.0F), "replay.priorities"},
           {set("replay.largest_priority", 0.0F), "replay.largest_priority"},
           {[](File& file) { file.tensors.erase("replay.draws"); }, "'replay.draws' is missing"},
           {[](File& file) { file.tensors["replay.draws"].type = "F64"; },
            "is F64 [], but should be I64"},
           {set_setting("environments=4"), "should be U8 [4]"},
           {set_setting("network.hidden=[10000,10000]"), "too small to hold"},
           {set_setting("from_the_future=1"), "unknown setting 'from_the_future'"}});
  refuses("dqn_home", {{set("replay.observations", 1 << 20), "replay.observations"},
                       {set("replay.episodes.stacks", -1), "replay.episodes.stacks"},
                       {set("replay.episodes.stacks", 0), "replay.episodes.stacks"}});
  refuses("ddpg_pendulum", {{set("replay.actions", 1.5F), "replay.actions"},
                            {set("normaliser.squared_deviations", -1.0), "squared_deviations"}});
}

TEST(SetWeights, GivesActorsAPolicyAndItsNormalisation) {
  for (const char* name : {"ddpg_pendulum", "sac_pendulum", "maddpg_tennis"}) {
    Learning teacher(name, {"seed=1"});
    teacher.play(60);
    Learning pupil(name);
    pupil.agent->set_weights(teacher.agent->policy());
    EXPECT_TRUE(bits_of(pupil.agent->policy()) == bits_of(teacher.agent->policy())) << name;

    // A few new observations hardly move what so many are taken to have given.
    pupil.play(4);
    const std::vector<float> given = model_of(teacher.agent->policy())->normalisation;
    const std::vector<float> now = model_of(pupil.agent->policy())->normalisation;
    for (std::size_t i = 0; i < given.size() / 2; ++i) EXPECT_NEAR(now[i], given[i], 0.01);
  }
  const std::unique_ptr<Agent> sac = SmallRun("sac_pendulum").agent;
  EXPECT_REFUSED(sac->set_weights(SmallRun("ddpg_pendulum").agent->policy()), "normalise = true");
  EXPECT_REFUSED(sac->set_weights(SmallRun("td3_reach").agent->policy()),
                 "its observation gives 6 in place of 3");
  EXPECT_REFUSED(sac->set_weights(SmallRun("dqn_home").agent->policy()), "no actor");
}

TEST(SetWeights, RefusesLayersThatDifferInMoreThanTheirTensors) {
  const auto dqn = [](const NetworkSettings& network, int actions = 3) {
    return Dqn({{5, 5}}, {actions}, {.network = network, .replay = {.capacity = 100}});
  };
  EXPECT_REFUSED(dqn({}).set_weights(dqn({.activation = Activation::tanh}).policy()),
                 "it has tanh in place of relu, at relu.0");
  EXPECT_REFUSED(dqn({}).set_weights(dqn({.dueling = true}, 2).policy()),
                 "it ends in dueling in place of dense");
  Dqn same = dqn({.convolutions = {{.padding = Padding::same}}});
  EXPECT_REFUSED(same.set_weights(dqn({.convolutions = {{.pad = {2, 0, 1, 1}}}}).policy()),
                 "pad = [2, 0, 1, 1] } in place of conv");
  EXPECT_NO_THROW(same.set_weights(dqn({.convolutions = {{.pad = {1}}}}).policy()));

  const ActionSpace reals = {.low = {-1}, .high = {1}};
  EXPECT_REFUSED(
      Sac({{2}}, reals)
          .set_weights(Td3({{2}}, reals, {.actor = {.activation = Activation::tanh}}).policy()),
      "tanh in place of relu");
}

TEST(AbandonedEpisode, IsCountedAndLeavesNoExplorationBehind) {
  const auto play = [](auto agent, bool flagged) {
    std::vector<float> actions;
    for (int time = 0; time < 60; ++time) {
      const int episode = time / 3;
      const std::array here = {static_cast<float>(time + episode)};
      const std::array there = {here[0] + 1};
      const Action action = agent.act(here, {});
      actions.push_back(action.values.empty() ? static_cast<float>(action.index)
                                              : action.values[0]);
      agent.step({here, action, 0, there, false, flagged && time % 3 == 2});
    }
    EXPECT_EQ(agent.counts().episodes, flagged ? 20 : 19);  // The last may yet go on.
    return actions;
  };
  const auto dqn = [] { return Dqn({{1}}, {50}, {.learning_starts = 99, .hold_random = 9}); };
  EXPECT_EQ(play(dqn(), false), play(dqn(), true));
  const auto ddpg = [] {
    return Ddpg({{1}}, {.low = {-1}, .high = {1}},
                {.learning_starts = 99, .noise = {NoiseSettings::Kind::ornstein_uhlenbeck}});
  };
  EXPECT_EQ(play(ddpg(), false), play(ddpg(), true));
}

}  // namespace
}  // namespace qflint::test
