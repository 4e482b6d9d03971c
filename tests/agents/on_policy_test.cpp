#include <cmath>

#include "agents/learner.h"
#include "policy/model.h"
#include "support/devices.h"
#include "support/messages.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

const std::vector<float> nothing = {0};

void play(Agent& agent, const EnvFactory& make, int rounds) {
  Rollout envs(make, agent.environments(), 0);
  for (int i = 0; i < rounds; ++i) agent.step(envs.step(agent));
}

std::vector<float> tensor_of(const std::filesystem::path& file, const std::string& name) {
  const std::string bytes = contents(file);
  return Safetensors::parse(bytes).floats(name).values;
}

QFLINT_ON_MAIN_DEVICES(OnPolicy);

/// With a clip this tight, a ratio that is not 1 to rounding counts as clipped.
TEST_P(OnPolicy, EveryRatioOfTheFirstMinibatchIsOne) {
  for (const EnvFactory& make :
       {toy(true), built_in({.name = "pendulum"}), built_in({.name = "home"})}) {
    Ppo agent(make()->observation_space(), make()->action_space(),
              {.environments = 3,
               .rollout = {.steps = 6, .minibatches = 1, .epochs = 1},
               .ppo = {.clip = 1e-5},
               .network = {.hidden = {8}, .layer_norm = true},
               .optimizer = {.learning_rate = 0.1},
               .compute = compute()});
    play(agent, make, 12);
    EXPECT_EQ(agent.counts().updates, 2);
    EXPECT_EQ(agent.diagnostics()["clipped_share"], 0);
    EXPECT_NEAR(agent.diagnostics()["approximate_kl"], 0, 1e-7);
  }
}

/// Each step has an input of its own, so only its own sample can move that input's weight.
TEST_P(OnPolicy, NoSampleIsLostWhereTheMinibatchesDoNotDivideTheRollout) {
  constexpr int size = 14;
  Pqn agent({{size}}, {1},
            {.environments = 2,
             .rollout = {.steps = 7, .minibatches = 4, .epochs = 1},
             .network = {.hidden = {}},
             .compute = compute()});
  const std::vector<float> before = model_of(agent.policy())->block();
  for (int i = 0; i < size; i += 2) {
    std::vector<float> first(size);
    std::vector<float> second(size);
    first[i] = second[i + 1] = 1;
    agent.step(std::vector<Transition>{{first, 0, 5, first, true},
                                       {second, 0, 5, second, true, false, {}, {}, i == 4}});
  }
  const std::vector<float> after = model_of(agent.policy())->block();
  EXPECT_EQ(agent.counts().updates, 4);
  for (int i = 0; i < size; ++i) EXPECT_EQ(after[i] > before[i], i != 5) << i;
}

TEST_P(OnPolicy, TheLikelihoodIsOfASampleBeforeItWasClipped) {
  const TemporaryFolder folder;
  Ppo agent({{1}}, {.low = {0}, .high = {4}}, {.ppo = {.log_std = 1}, .compute = compute()});
  std::vector<float> done;
  for (int i = 0; i < 40; ++i) {
    done.push_back(agent.act(nothing).values[0]);
    (void)agent.act(nothing, {.explore = false});
    agent.step({nothing, std::vector{done.back()}, 0, nothing});
  }
  agent.save(folder / "agent");
  const std::vector<float> stored = tensor_of(folder / "agent", "rollout.actions");
  EXPECT_GT(std::ranges::max(stored), 2);
  EXPECT_LT(std::ranges::min(stored), -2);
  for (int i = 0; i < 40; ++i)
    EXPECT_NEAR(done[i], 2 + 2 * std::clamp(stored[i], -1.0F, 1.0F), 1e-6);
}

TEST(Ppo, GoesOnExactlyFromBetweenAnActionAndItsStep) {
  const TemporaryFolder folder;
  const auto learnt = [&](bool reloads) {
    Ppo agent({{1}}, {.low = {-1}, .high = {1}},
              {.rollout = {.steps = 5, .minibatches = 2, .epochs = 2, .normalise_rewards = true},
               .ppo = {.log_std = 1},
               .network = {.hidden = {4}},
               .compute = {"cpu"}});
    std::vector<float> seen = {0};
    for (int i = 0; i < 16; ++i) {
      const std::vector<float> action = {agent.act(seen).values[0]};
      agent.save(folder / "agent");
      if (reloads) agent = Ppo::load(folder / "agent", {{"cpu"}});
      const std::vector<float> next = {seen[0] + action[0]};
      agent.step({seen, action, action[0], next, false, i == 7});
      seen = next;
    }
    return bits_of(agent.policy());
  };
  EXPECT_TRUE(learnt(true) == learnt(false));
}

TEST(Ppo, AnEpochPastTheKlLimitIsTheLast) {
  for (const auto& [limit, updates] : {std::pair{0.0, 40}, {100.0, 40}, {1e-9, 4}}) {
    Ppo agent({{4}}, {2}, {.rollout = {.steps = 32, .minibatches = 4}, .ppo = {.max_kl = limit}});
    play(agent, built_in({}), 32);
    EXPECT_EQ(agent.counts().updates, updates);
  }
}

TEST(Ppo, TheLastRolloutOfAFallingRateStillLearns) {
  const auto move = [](std::int64_t decay_steps) {
    Ppo agent({{4}}, {2}, {.rollout = {.steps = 32}, .optimizer = {.decay_steps = decay_steps}});
    play(agent, built_in({}), 32);
    return model_of(agent.policy())->block();
  };
  EXPECT_EQ(move(32), move(0));
}

TEST(Policies, TakeWeightsWhetherOrNotTheirFilesKeptManyFactors) {
  Policy released = Dqn({{1}}, {32}).policy();
  released.publish(Dqn({{1}}, {.count = 32, .factors = {2, 2, 2, 2, 2}}).policy());
  released.act(nothing);
  EXPECT_EQ(released.version(), 1);
}

TEST(Ppo, StartsWithOrthogonalWeights) {
  const TemporaryFolder folder;
  Ppo({{5}}, {3}, {.network = {.hidden = {33, 7}}}).save(folder / "agent");
  const auto expect_gain = [&](const std::string& layer, int outputs, int inputs, double gain) {
    const std::string name = "network.online." + layer;
    const std::vector<float> w = tensor_of(folder / "agent", name + ".weight");
    const auto at = [&](int vector, int k) {
      return outputs <= inputs ? w.at(vector * inputs + k) : w.at(k * inputs + vector);
    };
    for (int i = 0; i < std::min(outputs, inputs); ++i) {
      for (int j = 0; j <= i; ++j) {
        double dot = 0;
        for (int k = 0; k < std::max(outputs, inputs); ++k) dot += at(i, k) * at(j, k);
        EXPECT_NEAR(dot / (gain * gain), i == j ? 1 : 0, 1e-5) << layer;
      }
    }
    EXPECT_EQ(std::ranges::count(w, 0.0F), 0);
    EXPECT_EQ(tensor_of(folder / "agent", name + ".bias"), std::vector<float>(outputs));
  };
  expect_gain("layers.0", 33, 5, std::sqrt(2));
  expect_gain("layers.1", 7, 33, std::sqrt(2));
  expect_gain("layers.2", 3, 7, 0.01);
  expect_gain("critic.layers.2", 1, 7, 1);
}

TEST(Ppo, KnowsItsDiagnosticsOnceItHasLearnt) {
  Ppo agent({{4}}, {2}, {.rollout = {.steps = 64, .minibatches = 2, .epochs = 2}});
  EXPECT_EQ(agent.diagnostics().size(), 4);
  for (const auto& [name, value] : agent.diagnostics()) EXPECT_TRUE(std::isnan(value)) << name;
  play(agent, built_in({}), 64);
  EXPECT_NEAR(agent.diagnostics()["entropy"], std::log(2), 1e-3);
  EXPECT_FLOAT_EQ(agent.diagnostics()["entropy"], agent.exploration());
  EXPECT_LT(agent.diagnostics()["explained_variance"], 0.5);
}

TEST(OnPolicyAgents, LearnCartPoleWithNothingButTheirDefaults) {
  Ppo ppo({{4}}, {2});
  Pqn pqn({{4}}, {2});
  for (Agent* agent : std::array<Agent*, 2>{&ppo, &pqn}) {
    auto [progress, policy] = train(*agent, built_in({}), {.evaluation = {.stop_at = 500}});
    EXPECT_TRUE(progress.warnings.empty());
    EXPECT_GE(evaluate(policy, *make_env({}), 100, 1000).return_mean, 400);
  }
}

TEST(OnPolicyAgents, RefuseWhatTheyCannotDoAndSayWhy) {
  Ppo agent({{1}}, {2});
  const ActionSpace real = {.low = {0}, .high = {1}};
  const std::vector<std::pair<std::function<void()>, const char*>> cases = {
      {[&] { agent.learn(); }, "learns as each rollout ends"},
      {[&] { agent.update_target(); }, "no target network"},
      {[&] { agent.act(nothing, {.epsilon = 0.1}); }, "takes no epsilon"},
      {[&] { const BackgroundLearner learner(agent); }, "weights that lag"},
      {[&] { Pqn({{1}}, real); }, "use ppo"},
      {[] { Ppo({{1}}, {2}, {.ppo = {.log_std = -1}}); }, "unless actions are real"},
      {[] { Ppo({{1}}, {2}, {.network = {.dueling = true}}); }, "no dueling"},
      {[] { Ppo({{1}}, {2}, {.rollout = {.steps = 8}}); }, "is only 8 samples"},
      {[] { Ppo({{1}}, {2}, {.environments = 4096}); }, "raise rollout.minibatches"},
      {[] { Ppo({{1}}, {2}, {.environments = 65'536}); }, "the limit is 67108864"},
      {[] {
         Ppo({{1 << 20}}, {2}, {.rollout = {1 << 20, 4096}, .network = {.hidden = {}}});
       },
       "lower rollout.steps"},
      {[] { SmallRun("ppo_cartpole", {"replay.n_step=3"}); }, "replay.n_step has no effect"},
      {[] { SmallRun("pqn_cartpole", {"ppo.clip=0.1"}); }, "unless agent is ppo"},
      {[] { SmallRun("dqn_cartpole", {"rollout.steps=8"}); }, "unless agent is ppo or pqn"},
      {[] { (void)Dqn({{1}}, {2}).policy().sampling(0); }, "only a policy from PPO"}};
  for (const auto& [work, words] : cases) EXPECT_TRUE(mentions(refusal(work), words));
}

TEST(OnPolicyAgents, WarnOfARunThatIsShorterThanARollout) {
  Ppo agent({{4}}, {2});
  const std::vector<Warning> warnings =
      train(agent, built_in({}), {.steps = 100}).progress.warnings;
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_TRUE(mentions(warnings[0].message, "at the end of a rollout, which has 2048"));
}

}  // namespace
}  // namespace qflint::test
