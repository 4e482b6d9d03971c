// Settings as people type them, in files and after --set.
#include "io/toml.h"
#include "support/messages.h"
#include "support/toy_env.h"
#include "train/config.h"

namespace qflint::test {
namespace {

using Assignments = std::vector<std::string>;

RunConfig with(Value document, const Assignments& assignments) {
  for (const std::string& assignment : assignments) override_setting(document, assignment);
  return read_config(document);
}

RunConfig typed(const std::string& toml, const Assignments& assignments = {}) {
  return with(parse_toml(toml, "run.toml"), assignments);
}

std::string value_of(RunConfig config, const std::string& key) {
  return to_string(declare(config).find(key)->get());
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += fmt::format(fmt::runtime(text), i);
  return all;
}

TEST(TypedSettings, AreReadHoweverAnEditorSavedThem) {
  const TemporaryFolder folder;
  const std::u16string_view text = u"\uFEFF# été\r\ngamma = 1\r\n[Replay]\r\nN-Step = 3e0\r\n";
  std::string little;
  std::string big;
  for (const char16_t unit : text) {
    little += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
    big += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
  }
  for (const std::string& bytes :
       {little, big, little.substr(2), std::string("# été\rgamma = 1\r'replay.n_step' = 3\n")}) {
    write_file(folder / "mes réglages.toml", bytes);
    const RunConfig config = read_config(load_document((folder / "mes réglages.toml").string()));
    EXPECT_EQ(value_of(config, "gamma"), "1.0");
    EXPECT_EQ(value_of(config, "replay.n_step"), "3");
  }
}

TEST(TypedSettings, AreReadAsAShellGivesThem) {
  const std::array<const char*, 3> cases[] = {
      {"steps=1E5", "steps", "100000"},
      {"steps=100_001", "steps", "100001"},
      {"seed=007", "seed", "7"},
      {" Gamma = .5\r", "gamma", "0.5"},
      {"gamma=1.", "gamma", "1.0"},
      {"target.min=-.5", "target.min", "-0.5"},
      {"Double-Q=True", "double_q", "true"},
      {"LOSS=Squared", "loss", "\"squared\""},
      {"network.hidden=1e2", "network.hidden", "[100]"},
      {"replay={capacity=500}", "replay.n_step", "3"}};  // The rest of the table stays.
  for (const auto& [assignment, key, value] : cases) {
    EXPECT_EQ(value_of(typed("replay.n_step = 3", {assignment}), key), value) << assignment;
  }
  EXPECT_EQ(to_string(parse_assignment("env.name=gym:LunarLander-v3")),
            "{ env = { name = \"gym:LunarLander-v3\" } }");
}

TEST(TypedSettings, JoinTablesThatDifferInSpelling) {
  const char* toml = "[Env]\nbits = 5\n[env]\nname = 'BitFlip'";
  EXPECT_EQ(value_of(typed(toml), "env.bits"), "5");
  EXPECT_EQ(value_of(typed(toml, {"ENV.bits=6"}), "env.bits"), "6");
  EXPECT_EQ(value_of(typed("'replay.n_step' = 2", {"replay.n_step=4"}), "replay.n_step"), "4");
}

TEST(TypedSettings, ThatAreAmbiguousAreRefusedWithTheirPlace) {
  const std::pair<const char*, const char*> in_files[] = {
      {"batch-size = 1\nBatch_Size = 2",
       "run.toml:2: batch_size is given twice, here and at run.toml:1"},
      {"'replay.n_step' = 1\n[Replay]\nn_step = 2", "run.toml:3: replay.n_step is given twice"},
      {"Replay = 3\nreplay.n_step = 2", "run.toml:1: replay is given both as 3 and as a table"},
      {"network.convolutions = [{ pad = 1, Pad = 2 }]", "pad is given twice"},
      {"[env]\ngamma = 0.9", "run.toml:2: unknown setting 'env.gamma' (did you mean 'gamma'?)"},
      {"hidden_sizes = [8]", "(did you mean 'network.hidden'?)"},
      {"batch = 8", "(did you mean 'batch_size'?)"},
      {"loss = huber # robust", "(did you mean \"huber\"?)"},
      {"double_q = True", "(did you mean true?)"},
      {"gamma = .9", "(did you mean 0.9?)"},
      {"gamma = '0.9'", "(remove the quotes)"},
      {"zeta = 1\nalpha = 2", "run.toml:1: unknown setting 'zeta'"}};
  for (const auto& test : in_files) EXPECT_REFUSED(typed(test.first), test.second);
  EXPECT_REFUSED(typed("", {"steps=100,000"}), "100_000");
  EXPECT_REFUSED(typed("", {"network.hidden=2,500"}), "[64, 64]");
  EXPECT_REFUSED(typed("replay = 'big'", {"replay.n_step=2"}), "run.toml:1: replay is given both");
}

TEST(TypedSettings, ThatAreAbsurdAreRefusedByALimit) {
  EXPECT_REFUSED(typed(repeated("k{} = 1\n", 2000)), "more than 1000 keys");
  EXPECT_REFUSED(typed(repeated("a.", 20) + "a = 1"), "nested at most 16 deep");
  EXPECT_REFUSED(typed(fmt::format("'{}a' = 1", repeated("a.", 20))), "nested at most 16 deep");
  EXPECT_REFUSED(typed(repeated("a.", 20'000) + "a = 1"), "at most 256 dots");
  EXPECT_REFUSED(typed("", {fmt::format("seed={}", repeated("[", 20'000))}), "nested");
  EXPECT_REFUSED(typed("", {"steps=1e300"}), "steps must be");
  EXPECT_REFUSED(typed("", {"seed=99999999999999999999"}), "seed must be");
}

TEST(UnusedSettings, AreRefusedWithWhatWouldUseThem) {
  const std::pair<const char*, const char*> cases[] = {
      {"replay.alpha = 0.6",
       "run.toml:1: replay.alpha has no effect unless replay.sampler is proportional"},
      {"replay.beta.factor = 2", "unless replay.sampler is proportional"},
      {"replay = { sampler = 'proportional', top_share = 1 }", "is semi_stochastic"},
      {"replay.first_priority = 'td_error'", "is proportional or semi_stochastic"},
      {"replay.hindsight_share = 1", "unless replay.hindsight is"},
      {"epsilon.factor = 0.9", "unless epsilon.kind is multiplicative"},
      {"epsilon = { kind = 'multiplicative', duration = 9 }", "unless epsilon.kind is linear"},
      {"optimizer.final_learning_rate = 0", "unless optimizer.decay_steps is above 0"},
      {"target = { every = 0, tau = 0.5 }", "unless target.every is above 0"},
      {"snapshots.keep = 2", "unless snapshots.every is above 0"},
      {"network.lstm = 8", "unless env.name is a text game"},
      {"network = { hidden = [], activation = 'tanh' }", "unless network.hidden has a layer"},
      {"agent = 'td3'\nnoise.theta = 0.1", "unless noise.kind is ornstein_uhlenbeck"},
      {"agent = 'sac'\nnoise.sigma = 0.1", "unless agent is maddpg, ddpg or td3"},
      {"agent = 'sac'\ndouble_q = true", "run.toml:2: double_q has no effect unless agent is dqn"},
      {"env.bits = 4", "env.bits has no effect unless env.name is bitflip"}};
  for (const auto& test : cases) EXPECT_REFUSED(typed(test.first), test.second);
  EXPECT_REFUSED(typed("", {"replay.sampler=uniform", "replay.alpha=1"}),
                 "--set: replay.alpha has no");
}

TEST(UnusedSettings, AreLeftOutWithARemarkIfAnOverrideSwitchedThemOff) {
  const RunConfig uniform = typed("replay = { sampler = 'proportional', alpha = 1, beta.end = 1 }",
                                  {"replay.sampler=uniform"});
  EXPECT_EQ(uniform.remarks,
            Assignments{"replay.sampler = \"uniform\" leaves out replay.alpha, replay.beta.end"});
  EXPECT_EQ(value_of(uniform, "replay.alpha"), value_of(typed(""), "replay.alpha"));
  EXPECT_EQ(with(load_document("reach"), {"agent=sac"}).remarks,
            Assignments{"agent = \"sac\" leaves out noise.sigma"});
  EXPECT_EQ(typed("env = { name = 'bitflip', bits = 4 }", {"env.name=acrobot"}).remarks.size(), 1U);
}

/// A config.toml that lacked a setting with an effect would not repeat its run.
TEST(UnusedSettings, ReallyHaveNoEffect) {
  const auto play = [](const DqnSettings& settings) {
    Player player(toy(), settings);
    player.play(60);
    return player.agent.stats().loss_sum;
  };
  for (const Sampler sampler :
       {Sampler::uniform, Sampler::proportional, Sampler::semi_stochastic}) {
    const DqnSettings plain = {.batch_size = 8,
                               .network = {.hidden = {}},
                               .target = {.every = 0},
                               .replay = {.sampler = sampler},
                               .compute = {.device = "cpu"}};
    RunConfig odd = {plain, {}, {}};
    Value others = parse_toml(R"(
        replay = { alpha = 2, top_share = 1, first_priority = 'td_error', hindsight_share = 1 }
        Replay.beta = { start = 0, end = 0.1, duration = 5, factor = 0.5, unit = 'updates' }
        network.activation = 'tanh'
        target = { tau = 0.5, unit = 'updates' }
        optimizer.final_learning_rate = 1
        epsilon.factor = 0.5)",
                              "");
    override_settings(others, declare(odd).write_used());
    declare(odd).read(others);
    EXPECT_EQ(std::get<DqnSettings>(odd.agent).target.tau, 0.5);
    EXPECT_EQ(play(std::get<DqnSettings>(odd.agent)), play(plain));
  }
}

}  // namespace
}  // namespace qflint::test
