#include "qflint/agent.h"

#include "agents/agent_config.h"
#include "io/toml.h"
#include "support/allocations.h"
#include "support/c_forms.h"
#include "support/messages.h"
#include "support/realtime.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

qflint_transition transition_in_c(const Transition& step) {
  return {.observation = in_c(step.observation),
          .next_observation = in_c(step.next_observation),
          .action = step.action.values.empty() ? nullptr : step.action.values.data(),
          .choice = step.action.index,
          .reward = step.reward,
          .agent_rewards = step.rewards.empty() ? nullptr : step.rewards.data(),
          .agent_terminations = step.terminations.empty() ? nullptr : step.terminations.data(),
          .terminated = step.terminated,
          .truncated = step.truncated,
          .skipped = step.skipped,
          .starts_episode = step.starts_episode};
}

class CAgent : public testing::Test {
 protected:
  void TearDown() override { qflint_agent_free(agent); }

  qflint_status create(const std::string& settings, const std::string& observations = "shape = [2]",
                       const std::string& actions = "count = 2") {
    qflint_agent_free(agent);
    return qflint_agent_create(("device = 'cpu'\n" + settings).c_str(), observations.c_str(),
                               actions.c_str(), &agent, &error);
  }

  testing::AssertionResult gives(qflint_status got, qflint_status status = QFLINT_OK,
                                 const char* cause = "") const {
    if (got != status) return testing::AssertionFailure() << got << ": " << error.message;
    return mentions(error.message, cause);
  }

  std::string policy_bits() {
    qflint_policy* policy = nullptr;
    EXPECT_TRUE(gives(qflint_agent_policy(agent, &policy, &error)));
    const std::filesystem::path path = folder / "方策";
    EXPECT_TRUE(gives(qflint_policy_save(policy, path.string().c_str(), &error)));
    qflint_policy_free(policy);
    return contents(path);
  }

  void reload() {
    const std::string path = (folder / "контрольная точка").string();
    ASSERT_TRUE(gives(qflint_agent_save(agent, path.c_str(), 1, &error)));
    qflint_agent_free(agent);
    ASSERT_TRUE(gives(qflint_agent_load(path.c_str(), "device = 'cpu'", &agent, &error)));
  }

  qflint_progress progress() {
    qflint_progress now = {};
    EXPECT_TRUE(gives(qflint_agent_progress(agent, &now, &error)));
    return now;
  }

  /// Holds the agent to one in C++, as that plays.
  void follow(Agent& twin, Rollout& rollout, int steps) {
    const std::size_t width = qflint_agent_info(agent)->action_size;
    const std::size_t count = qflint_agent_environments(agent);
    for (int i = 0; i < steps; ++i) {
      const std::span<const Transition> played = rollout.step(twin);
      std::vector<qflint_observation> observations;
      std::vector<qflint_transition> taken;
      for (const Transition& one : played) {
        taken.push_back(transition_in_c(one));
        observations.push_back(taken.back().observation);
      }
      std::vector<std::int32_t> choices(count);
      std::vector<float> reals(count * width);
      ASSERT_TRUE(gives(width == 0
                            ? qflint_agent_act_discrete(agent, observations.data(), count, 1,
                                                        choices.data(), &error)
                            : qflint_agent_act_continuous(agent, observations.data(), count, 1,
                                                          reals.data(), reals.size(), &error)));
      for (std::size_t row = 0; row < count; ++row) {
        ASSERT_EQ(choices[row], played[row].action.index);
        ASSERT_TRUE(std::ranges::equal(std::span(reals).subspan(row * width, width),
                                       played[row].action.values));
      }
      ASSERT_TRUE(gives(qflint_agent_step(agent, taken.data(), count, &error)));
      twin.step(played);
    }
  }

  const std::array<float, 2> values = {0.5F, 1};
  const qflint_observation seen = in_c(values);
  qflint_transition transition = transition_in_c({values, 1, 1, values, true});
  std::int32_t choice = -1;
  qflint_agent* agent = nullptr;
  qflint_error error = {};
  TemporaryFolder folder;
};

TEST_F(CAgent, EveryAgentActsAndLearnsAsInCppAcrossACheckpoint) {
  for (const std::string& name : small_runs) {
    SCOPED_TRACE(name);
    const SmallRun twin(name);
    const Value description = describe(Learner::of(*twin.agent).config());
    Value observations = *description.find("observation");
    if (twin.agent->observation_space().goal) observations.put("goal", *description.find("goal"));
    ASSERT_TRUE(gives(create(fmt::format("preset = '" QFLINT_FIXTURES "/runs/{}.toml'", name),
                             to_toml(observations), to_toml(*description.find("action")))));
    Rollout rollout(twin.make, twin.agent->environments(), 0);
    while (twin.agent->counts().updates == 0 && !HasFailure()) follow(*twin.agent, rollout, 1);
    reload();
    follow(*twin.agent, rollout, 5);
    EXPECT_EQ(progress().updates, twin.agent->counts().updates);
    EXPECT_EQ(progress().loss, twin.agent->stats().loss);
    EXPECT_TRUE(policy_bits() == bits_of(twin.agent->policy()));
  }
}

TEST_F(CAgent, ACustomGoalNeedsItsJudge) {
  DqnSettings settings = {.compute = {.device = "cpu"}};
  settings.replay.hindsight = Hindsight::future;
  settings.learning_starts = 20;
  Player twin(toy(true, Goal::Match::custom), settings);
  ASSERT_TRUE(gives(create("learning_starts = 20\nreplay.hindsight = 'future'",
                           "shape = [3, 3]\ngoal = {size = 3, desired = 3, match = 'custom'}",
                           "count = 3\nmasked = true")));
  int calls = 0;
  const qflint_judge judge = [](void* data, const float* achieved, const float* desired,
                                std::size_t count, float* rewards, std::uint8_t* successes) {
    ++*static_cast<int*>(data);
    ToyEnv::judge({achieved, 3 * count}, {desired, 3 * count}, {rewards, count},
                  {successes, count});
  };
  for (int life = 0; life < 2; ++life, reload()) {
    EXPECT_TRUE(gives(qflint_agent_learn(agent, &error), QFLINT_BAD_ARGUMENT, "set_judge first"));
    ASSERT_TRUE(gives(qflint_agent_set_judge(agent, judge, &calls, &error)));
    follow(twin.agent, twin.rollout, 80);
  }
  EXPECT_GT(calls, 0);
  EXPECT_TRUE(policy_bits() == bits_of(twin.agent.policy()));
}

TEST_F(CAgent, NamesBadSettingsAndSpaces) {
  const std::array<const char*, 4> cases[] = {
      {"gama = 0.9", "shape = [2]", "count = 2", "settings:2: unknown setting 'gama'"},
      {"gamma = ", "shape = [2]", "count = 2", "settings:2"},
      {"preset = 'cartpol'", "shape = [2]", "count = 2", "did you mean 'cartpole'"},
      {"preset = 3", "shape = [2]", "count = 2", "preset must be"},
      {"agent = 'sac'", "shape = [2]", "count = 2", "continuous"},
      {"replay.capacity = 1e9", "shape = [99999]", "count = 2", "TB"},
      {"", "shape = [0]", "count = 2", "the observation space:1: "},
      {"", "shape = [2]\ngoal.desired = 1", "count = 2", "needs goal.size"},
      {"", "shape = [2]", "cont = 2", "the action space:1: unknown setting 'cont'"},
      {"", "shape = [2]", "", "actions, not 0"}};
  for (const auto& [settings, observations, actions, cause] : cases) {
    EXPECT_TRUE(gives(create(settings, observations, actions), QFLINT_BAD_SETTINGS, cause));
    EXPECT_EQ(agent, nullptr);
  }
  EXPECT_TRUE(
      gives(qflint_agent_load("absent", nullptr, &agent, &error), QFLINT_BAD_FILE, "absent"));
  EXPECT_TRUE(gives(qflint_agent_load("absent", "gamma = 1", &agent, &error), QFLINT_BAD_SETTINGS,
                    "gamma"));
  EXPECT_TRUE(gives(qflint_agent_load("absent", "device = 'abacus'", &agent, &error),
                    QFLINT_BAD_SETTINGS, "abacus"));
  EXPECT_EQ(qflint_agent_create(nullptr, "", "", &agent, nullptr), QFLINT_NULL_POINTER);
}

TEST_F(CAgent, RefusesBadCallsAndChangesNothing) {
  ASSERT_TRUE(gives(create("", "shape = [2]", "count = 2\nmasked = true")));
  const auto step_with = [&](const std::function<void(qflint_transition&)>& change) {
    qflint_transition changed = transition;
    change(changed);
    return qflint_agent_step(agent, &changed, 1, &error);
  };
  const std::array<float, 2> bad = {0, NAN};
  const std::array<std::uint8_t, 2> none = {};
  const qflint_observation barred = in_c(Observation(values).with_mask(none));
  EXPECT_TRUE(gives(step_with([&](auto& t) { t.next_observation = in_c(bad); }),
                    QFLINT_BAD_OBSERVATION, "value 1 of the observation is nan"));
  EXPECT_TRUE(gives(step_with([](auto& t) { t.observation.size = 1; }), QFLINT_BAD_OBSERVATION,
                    "but got 1"));
  EXPECT_TRUE(gives(step_with([](auto& t) { t.next_observation = {}; }), QFLINT_NULL_POINTER));
  EXPECT_TRUE(gives(step_with([&](auto& t) { t.observation = barred; }), QFLINT_BAD_MASK,
                    "no legal action"));
  EXPECT_TRUE(gives(step_with([](auto& t) { t.choice = 2; }), QFLINT_BAD_ARGUMENT, "action 2"));
  EXPECT_TRUE(gives(step_with([](auto& t) { t.reward = NAN; }), QFLINT_BAD_ARGUMENT, "reward"));
  EXPECT_TRUE(gives(step_with([&](auto& t) { t.action = bad.data(); }), QFLINT_BAD_ARGUMENT,
                    "set `choice`"));
  EXPECT_TRUE(gives(step_with([](auto& t) { (t = {}).skipped = 1; })));
  EXPECT_TRUE(gives(qflint_agent_step(agent, &transition, 2, &error), QFLINT_BAD_ARGUMENT,
                    "environments = 1"));
  EXPECT_TRUE(
      gives(qflint_agent_act_discrete(agent, &barred, 1, 1, &choice, &error), QFLINT_BAD_MASK));
  float real = 0;
  EXPECT_TRUE(gives(qflint_agent_act_continuous(agent, &seen, 1, 1, &real, 1, &error),
                    QFLINT_BAD_ARGUMENT, "use qflint_agent_act_discrete"));
  EXPECT_TRUE(gives(qflint_agent_save(agent, (folder / "absent/a").string().c_str(), 1, &error),
                    QFLINT_BAD_FILE, "cannot write"));
  EXPECT_TRUE(gives(qflint_agent_stop_background(agent, &error), QFLINT_BAD_ARGUMENT));
  EXPECT_TRUE(gives(qflint_agent_add_demonstrations(agent, &transition, SIZE_MAX, &error),
                    QFLINT_BAD_ARGUMENT, "`count`"));
  EXPECT_EQ(qflint_agent_learn(nullptr, nullptr), QFLINT_NULL_POINTER);
  EXPECT_EQ(choice, -1);
  EXPECT_EQ(progress().steps, 0);
}

TEST_F(CAgent, LearnsFromDemonstrationsAndStartsFromAPolicy) {
  ASSERT_TRUE(gives(create("")));
  const std::vector logged(100, transition);
  ASSERT_TRUE(gives(qflint_agent_add_demonstrations(agent, logged.data(), logged.size(), &error)));
  ASSERT_TRUE(gives(qflint_agent_learn(agent, &error)));
  EXPECT_EQ(progress().updates, 1);

  const std::string learnt = policy_bits();
  qflint_policy* policy = nullptr;
  ASSERT_TRUE(gives(qflint_agent_policy(agent, &policy, &error)));
  ASSERT_TRUE(gives(create("seed = 1")));
  EXPECT_FALSE(policy_bits() == learnt);
  EXPECT_TRUE(gives(qflint_agent_set_weights(agent, policy, &error)));
  EXPECT_TRUE(policy_bits() == learnt);
  qflint_policy_free(policy);
}

TEST_F(CAgent, GivesWarningsAndFailsOnceItHasDiverged) {
  ASSERT_TRUE(gives(create("learning_starts = 100")));
  ASSERT_TRUE(gives(qflint_agent_step(agent, &transition, 1, &error)));
  const qflint_warning* warnings = nullptr;
  std::size_t count = 0;
  ASSERT_TRUE(gives(qflint_agent_warnings(agent, &warnings, &count, &error)));
  ASSERT_EQ(count, 1U);
  EXPECT_TRUE(mentions(warnings[0].message, "learning_starts"));

  ASSERT_TRUE(gives(create("learning_starts = 1\nbatch_size = 1\nloss = 'squared'")));
  transition.reward = 3e38F;
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(gives(qflint_agent_step(agent, &transition, 1, &error)));
  qflint_progress now = {};
  qflint_policy* policy = nullptr;
  EXPECT_TRUE(gives(qflint_agent_progress(agent, &now, &error), QFLINT_FAILED, "diverged"));
  EXPECT_EQ(now.steps, 3);
  EXPECT_TRUE(gives(qflint_agent_policy(agent, &policy, &error), QFLINT_FAILED, "diverged"));
  EXPECT_TRUE(gives(qflint_agent_start_background(agent, "", &error), QFLINT_FAILED, "diverged"));
  EXPECT_TRUE(
      gives(qflint_agent_save(agent, (folder / "a").string().c_str(), 1, &error), QFLINT_FAILED));
}

TEST_F(CAgent, LearnsOnABackgroundThread) {
  ASSERT_TRUE(gives(create("learning_starts = 10\nbatch_size = 4")));
  EXPECT_TRUE(gives(qflint_agent_start_background(agent, "queue = 0", &error), QFLINT_BAD_SETTINGS,
                    "queue"));
  ASSERT_TRUE(gives(qflint_agent_start_background(agent, "publish_every = 5", &error)));
  qflint_policy* following = nullptr;
  ASSERT_TRUE(gives(qflint_agent_policy(agent, &following, &error)));
  const auto play = [&] {
    for (int i = 0; i < 100; ++i) {
      qflint_agent_act_discrete(agent, &seen, 1, 1, &transition.choice, &error);
      qflint_agent_step(agent, &transition, 1, &error);
    }
  };
  if (watches_real_time()) {
    EXPECT_FALSE(makes_a_system_call(play));
  }
  play();
  qflint_queue_status queue = {};
  ASSERT_TRUE(gives(qflint_agent_queue_status(agent, &queue, &error)));
  EXPECT_EQ(queue.accepted, 100);
  EXPECT_TRUE(gives(qflint_agent_learn(agent, &error), QFLINT_BAD_ARGUMENT, "in the background"));

  ASSERT_TRUE(gives(qflint_agent_stop_background(agent, &error)));
  EXPECT_EQ(progress().steps, 100);
  ASSERT_TRUE(gives(qflint_policy_save(following, (folder / "last").string().c_str(), &error)));
  qflint_policy_free(following);
  EXPECT_TRUE(contents(folder / "last") == policy_bits());
  EXPECT_TRUE(gives(qflint_agent_start_background(agent, nullptr, &error)));  // Freeing ends it.
}

TEST_F(CAgent, ActsAndStepsWithNoAllocation) {
  if (!counts_allocations()) GTEST_SKIP() << "this build cannot count allocations";
  ASSERT_TRUE(gives(create("learning_starts = 10\nbatch_size = 4")));
  const std::int64_t before = allocations();
  for (int i = 0; i < 30; ++i) {
    qflint_agent_act_discrete(agent, &seen, 1, 1, &transition.choice, &error);
    qflint_agent_step(agent, &transition, 1, &error);
  }
  EXPECT_EQ(allocations(), before);
  EXPECT_GT(progress().updates, 0);
}

}  // namespace
}  // namespace qflint::test
