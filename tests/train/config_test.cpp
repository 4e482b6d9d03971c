#include "train/config.h"

#include <cmath>

#include "envs/registry.h"
#include "io/toml.h"
#include "support/messages.h"
#include "support/toy_env.h"
#include "train/presets.h"

namespace qflint::test {
namespace {

std::string complete(const std::string& toml) {
  return to_toml(read_config(parse_toml(toml, "run.toml")));
}

TEST(Config, TakesTheFormsThatPeopleType) {
  const std::string expected = complete("[replay]\ncapacity = 300000\nsampler = 'semi_stochastic'");
  for (const char* toml : {"replay.capacity = 3e5\nreplay.sampler = 'Semi-Stochastic'",
                           "\xEF\xBB\xBF[Replay]\r\nCAPACITY = 300_000.0 # slots\r\n"
                           "sampler = \"semi_stochastic\"\r\n"}) {
    EXPECT_EQ(complete(toml), expected);
  }
  EXPECT_NE(complete(""), expected);
  EXPECT_EQ(complete(expected), expected);
  EXPECT_EQ(complete("replay.capacity = 1e5"), complete("replay.capacity = 100000"));
}

TEST(Config, RefusesAMistakeWithItsLineAndKey) {
  const std::pair<const char*, const char*> cases[] = {
      {"[replay]\ncapacity = 1e-5", "run.toml:2: replay.capacity must be a whole number"},
      {"batch_size = 6.5", "batch_size must be a whole number"},
      {"batch_size = 4294967360", "not 4294967360"},
      {"gamma = nan", "gamma must be a number"},
      {"gamma = '0.9'", "not \"0.9\""},
      {"gamma = 0,9", "run.toml:1: cannot read 'gamma = 0,9'"},
      {"\n\ngama = 0.9", "run.toml:3: unknown setting 'gama' (did you mean 'gamma'?)"},
      {"capacity = 10", "did you mean 'replay.capacity'"},
      {"seed = 1\nSeed = 2", "seed is given twice"},
      {"seed = 2024-01-01", "no setting is a date"},
      {"replay = 3", "replay is a table"},
      {"loss = 'hubber'", "did you mean 'huber'"},
      {"env.name = 'cartpol'", "did you mean 'cartpole'"},
      {"network.hidden = [64, 0]", "network.hidden must be a list"},
      {"network.convolutions = [{ filter = 3 }]", "convolutions[0].filters"}};
  for (const auto& test : cases) EXPECT_REFUSED(complete(test.first), test.second);
}

TEST(Config, RefusesSettingsThatCannotWorkTogether) {
  const std::pair<DqnSettings, const char*> cases[] = {
      {{.gamma = 1.5}, "gamma must be"},
      {{.network = {.convolutions = {{.kernel = {4}}}}},
       "network.convolutions[0] (conv) cannot take 3x3x1: the 4x4 kernel"},
      {{.network = {.hidden = {65536, 65536}}}, "the network is too large"},
      {{.network = {.lstm = 8}}, "no effect unless observations are text"},
      {{.target = {.min = 1, .max = 0}}, "target.min is above target.max"},
      {{.epsilon = {.kind = Schedule::Kind::multiplicative, .factor = 1.1}}, "epsilon.factor"},
      {{.replay = {.capacity = 64}}, "nothing would be learnt"},
      {{.compute = {.device = "tpu"}}, "not 'tpu'"}};
  for (const auto& test : cases) EXPECT_REFUSED(Player(toy(), test.first), test.second);
}

/// Setting what a recipe fixes must change nothing in its preset.
TEST(Presets, OfTheRecipesHaveTheirFixedSettings) {
  using Assignments = std::vector<std::string>;
  const Assignments everywhere = {"agent=dqn", "gamma=0.99", "optimizer.beta1=0.9",
                                  "optimizer.beta2=0.999", "network.activation=relu"};
  const Assignments plain = {"optimizer.epsilon=1e-8", "network.dueling=false", "replay.n_step=1"};
  const auto convolutions = [](const char* padding) {
    return fmt::format(
        "network.convolutions=[{{filters=32, kernel=8, stride=4, padding='{0}'}}, "
        "{{filters=64, kernel=4, stride=2, padding='{0}'}}, "
        "{{filters=64, kernel=3, stride=1, padding='{0}'}}]",
        padding);
  };
  const std::map<std::string, Assignments> recipes = {
      {"recipe-her",
       {"env.name=bitflip", "network.convolutions=[]", "double_q=false", "loss=huber",
        "optimizer.learning_rate=1e-4", "optimizer.decay_steps=0", "batch_size=64",
        "replay.capacity=1e5", "learning_starts=0", "learn_every=1", "updates=1", "target.tau=1",
        "target.every=1000", "target.unit=updates", "epsilon.start=0.99", "epsilon.end=0.05",
        "replay.hindsight=final", "replay.sampler=uniform"}},
      {"recipe-text",
       {"env.name=home", "gamma=0.5", "network.factored=true", "learning_starts=0", "updates=1",
        "epsilon.kind=linear", "epsilon.end=0.2"}},
      {"recipe-per",
       {"env.name=cartpole", "network.convolutions=[]", "double_q=false", "loss=squared",
        "replay.sampler=proportional", "replay.alpha=0.6", "replay.first_priority=largest",
        "replay.beta.kind=multiplicative", "replay.beta.start=0.4", "replay.beta.end=1",
        "replay.beta.factor=1.001", "replay.beta.unit=episodes"}},
      {"recipe-pixels",
       {"env.name=paddle", "env.height=84", "env.width=84", "frames.resize=[]",
        convolutions("valid"), "network.hidden=[512]", "double_q=true", "loss=huber",
        "optimizer.learning_rate=1e-4", "optimizer.decay_steps=0", "batch_size=32",
        "replay.capacity=5000", "replay.sampler=uniform", "target.tau=1"}},
      {"recipe-dueling",
       {"env.name=paddle",
        "env.height=88",
        "env.width=80",
        "env.colour=false",
        "frames.stack=1",
        "frames.resize=[]",
        convolutions("same"),
        "network.hidden=[]",
        "network.dueling=true",
        "double_q=true",
        "replay.n_step=3",
        "loss=squared",
        "optimizer.learning_rate=1e-3",
        "optimizer.decay_steps=0",
        "optimizer.epsilon=1e-7",
        "replay.capacity=1e5",
        "target.tau=1",
        "target.every=1000",
        "target.unit=steps",
        "epsilon.kind=multiplicative",
        "epsilon.start=1",
        "epsilon.end=0.1",
        "epsilon.factor=0.995",
        "epsilon.unit=updates",
        "replay.sampler=semi_stochastic",
        "replay.top_share=0.6",
        "replay.first_priority=td_error"}}};
  for (const auto& [name, own] : recipes) {
    const std::string preset = to_toml(read_config(load_document(name)));
    Value fixed = load_document(name);
    for (const Assignments& list : {everywhere, plain, own}) {
      for (const std::string& assignment : list) override_setting(fixed, assignment);
    }
    EXPECT_EQ(preset, to_toml(read_config(fixed))) << name;
  }
  EXPECT_GT(read_config(load_document("recipe-pixels")).train.snapshots.every, 0);
}

TEST(Presets, OfMaddpgHasItsFixedSettings) {
  Value fixed = load_document("recipe-maddpg");
  const std::string preset = to_toml(read_config(fixed));
  for (const char* assignment :
       {"agent=maddpg", "env.name=tennis", "maddpg.shared_critic=true", "gamma=0.99",
        "batch_size=128", "learning_starts=512", "learn_every=5", "updates=10",
        "replay.capacity=1e6", "replay.n_step=1", "replay.sampler=uniform",
        "target={tau=1e-3, every=1, unit='updates'}",
        "critic.optimizer={learning_rate=3e-4, epsilon=1e-3}",
        "actor.optimizer={learning_rate=8e-4, epsilon=1e-3}", "noise.kind=ornstein_uhlenbeck"}) {
    override_setting(fixed, assignment);
  }
  EXPECT_EQ(preset, to_toml(read_config(fixed)));
}

TEST(Config, KeepsTheArgumentsOfAGymnasiumEnvironment) {
  Value document = load_document("cartpole");
  for (const char* change :
       {"env.name=gym:Lake-v1", "env.kwargs.mapName=4x4", "env.kwargs.g=1.0"}) {
    override_setting(document, change);
  }
  const RunConfig config = read_config(parse_toml(to_toml(read_config(document)), "config.toml"));
  EXPECT_EQ(to_string(config.env.kwargs), R"({ mapName = "4x4", g = 1.0 })");
  EXPECT_THROW((void)make_env(config.env), InputError);
}

TEST(Presets, AllTrainForAFewUpdates) {
  for (const Preset& preset : presets()) {
    SCOPED_TRACE(preset.name);
    Value document = load_document(std::string(preset.name));
    const std::string whole = to_toml(read_config(document));
    EXPECT_EQ(complete(whole), whole);
    override_setting(document, "device=cpu");
    for (const char* change : {"learning_starts=0", "replay.capacity=5000"}) {
      if (whole.find("[replay]") != std::string::npos) override_setting(document, change);
    }
    const RunConfig config = read_config(document);
    if (is_hosted(config.env)) continue;  // tests/python trains these.
    const std::unique_ptr<Agent> agent = make_agent(config.agent, *make_env(config.env));
    Rollout rollout(built_in(config.env), agent->environments(), 0);
    for (int i = 0; i < 5000 && agent->counts().updates < 2; ++i) agent->step(rollout.step(*agent));
    EXPECT_GE(agent->counts().updates, 2);
    EXPECT_TRUE(std::isfinite(agent->stats().loss_sum));
  }
}

}  // namespace
}  // namespace qflint::test
