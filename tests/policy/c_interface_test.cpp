#include <cmath>
#include <mutex>

#include "qflint/policy.h"
#include "support/allocations.h"
#include "support/c_forms.h"
#include "support/messages.h"
#include "support/policies.h"
#include "support/realtime.h"
#include "support/toy_env.h"

namespace qflint::test {
namespace {

/// A policy and a context of two rows, through the C interface.
struct Embedded {
  explicit Embedded(const Policy& source) {
    const std::string bytes = bits_of(source);
    EXPECT_EQ(qflint_policy_from_bytes(bytes.data(), bytes.size(), &policy, &error), QFLINT_OK);
    EXPECT_EQ(qflint_context_create(policy, 2, &context, &error), QFLINT_OK);
    info = *qflint_policy_info(policy);
    outputs.resize(2 * (info.choices + info.action_size));
  }
  Embedded(const Embedded&) = delete;
  Embedded& operator=(const Embedded&) = delete;
  ~Embedded() {
    qflint_policy_free(policy);
    qflint_context_free(context);
  }

  /// Q-values or real values, into `outputs`.
  qflint_status run(const qflint_observation* observations, std::size_t count = 1) {
    return (info.choices > 0 ? qflint_values : qflint_act_continuous)(
        context, observations, count, outputs.data(), outputs.size() / 2 * count, &error);
  }

  testing::AssertionResult says(qflint_status got, qflint_status status, const char* cause) const {
    if (got != status) return testing::AssertionFailure() << got << ": " << error.message;
    return mentions(error.message, cause);
  }

  qflint_policy* policy = nullptr;
  qflint_context* context = nullptr;
  qflint_error error = {};
  qflint_info info = {};
  std::vector<float> outputs;
};

QFLINT_FOR_EVERY_POLICY(FromC);

TEST_P(FromC, GivesTheSameBitsAsTheOriginalInCpp) {
  Policy original = random_policy(GetParam().settings);
  Embedded embedded(original);
  RandomObservations observations(original.observation_space());
  for (int step = 0; step < 9; ++step) {
    const Observation observation = observations.next();
    const qflint_observation view = in_c(observation);
    if (step == 5) {
      original.reset();
      ASSERT_EQ(qflint_reset(embedded.context, 0, nullptr), QFLINT_OK);
    }
    if (step % 2 == 1 && embedded.info.choices > 0) {
      std::int32_t choice = -1;
      ASSERT_EQ(qflint_act_discrete(embedded.context, &view, 1, &choice, nullptr), QFLINT_OK);
      EXPECT_EQ(choice, original.act(observation).index);
      continue;
    }
    ASSERT_EQ(embedded.run(&view), QFLINT_OK) << embedded.error.message;
    const std::vector<float> expected = outputs_of(original, observation);
    EXPECT_TRUE(std::equal(expected.begin(), expected.end(), embedded.outputs.begin()));
  }
}

TEST_P(FromC, NeverAllocatesLocksOrCallsTheSystem) {
  if (!watches_real_time()) GTEST_SKIP() << "this build cannot watch system calls";
  const Policy source = random_policy(GetParam().settings);
  Embedded embedded(source);
  const Embedded newer(random_policy(GetParam().settings, 1));
  RandomObservations observations(source.observation_space());
  const qflint_observation good[] = {in_c(observations.next()), in_c(observations.next())};
  const std::vector<std::uint8_t> none_legal(std::max<std::size_t>(embedded.info.choices, 1));
  qflint_observation bad[] = {good[0], {}};
  bad[0].mask = none_legal.data();
  bad[0].mask_size = none_legal.size();
  bad[1].text = "\xFF";
  bad[1].size = 1;
  Policy copy = source;
  const Observation observation = observations.next();

  int as_expected = 0;
  const std::function<void()> work = [&] {
    as_expected +=
        static_cast<int>(embedded.run(good) == QFLINT_OK && embedded.run(good, 2) == QFLINT_OK &&
                         embedded.run(&bad[0]) == QFLINT_BAD_MASK &&
                         embedded.run(&bad[1]) == QFLINT_BAD_OBSERVATION &&
                         embedded.run(nullptr) == QFLINT_NULL_POINTER &&
                         qflint_reset(embedded.context, 1, nullptr) == QFLINT_OK);
    copy.act(observation);
    copy.reset();
  };
  // Each watch sees a swap, and the first two see a context's very first action.
  const auto swap = [&] { qflint_policy_publish(embedded.policy, newer.policy, nullptr); };
  swap();
  EXPECT_FALSE(makes_a_system_call(work));
  EXPECT_EQ(allocations_in(work), 0);
  swap();
  EXPECT_EQ(locks_in(work), 0);
  EXPECT_EQ(as_expected, 2);
  EXPECT_EQ(qflint_context_version(embedded.context), 2);
}

TEST(RealTimeWatches, CatchWhatTheyLookFor) {
  if (!watches_real_time()) GTEST_SKIP() << "this build cannot watch system calls";
  const Policy policy = random_policy(policy_kinds()[0].settings);
  EXPECT_GT(allocations_in([&] { std::ignore = policy.batched(1); }), 0);
  EXPECT_GT(locks_in([&] { std::ignore = policy.batched(1); }), 0);
  EXPECT_TRUE(makes_a_system_call([] { std::ignore = os::process_id(); }));
}

TEST(CInterface, NamesEachBadObservationAndStacksNone) {
  const Policy source = random_policy(policy_kinds()[0].settings);
  Embedded c(source);
  Embedded twin(source);
  const float values[] = {1, 2, 3, 4, 5, NAN};
  const std::uint8_t mask[7] = {};
  const qflint_observation good = {values, nullptr, nullptr, 5, nullptr, 0};
  const std::tuple<qflint_observation, qflint_status, const char*> cases[] = {
      {{nullptr, nullptr, nullptr, 5, nullptr, 0}, QFLINT_NULL_POINTER, "0 are set"},
      {{values, mask, nullptr, 5, nullptr, 0}, QFLINT_BAD_OBSERVATION, "2 are set"},
      {{values, nullptr, nullptr, 4, nullptr, 0}, QFLINT_BAD_OBSERVATION, "(5 values), but got 4"},
      {{values, nullptr, nullptr, SIZE_MAX / 4 + 6, nullptr, 0}, QFLINT_BAD_OBSERVATION, "but got"},
      {{nullptr, mask, nullptr, 5, nullptr, 0}, QFLINT_BAD_OBSERVATION, "float32, but got uint8"},
      {{values + 1, nullptr, nullptr, 5, nullptr, 0}, QFLINT_BAD_OBSERVATION, "in row 1, value 4"},
      {{values, nullptr, nullptr, 5, nullptr, 7}, QFLINT_NULL_POINTER, "`mask` is null"},
      {{values, nullptr, nullptr, 5, mask, 0}, QFLINT_BAD_MASK, "`mask_size` is 0"},
      {{values, nullptr, nullptr, 5, mask, 6}, QFLINT_BAD_MASK, "7 actions, but got 6"},
      {{values, nullptr, nullptr, 5, mask, 7}, QFLINT_BAD_MASK, "no legal action"}};
  for (const auto& [bad, status, cause] : cases) {
    const qflint_observation batch[] = {good, bad};
    EXPECT_TRUE(c.says(c.run(batch, 2), status, cause));
  }
  EXPECT_EQ(c.outputs, twin.outputs);
  ASSERT_EQ(c.run(&good), QFLINT_OK);
  ASSERT_EQ(twin.run(&good), QFLINT_OK);
  EXPECT_EQ(c.outputs, twin.outputs);
}

TEST(CInterface, NamesEachBadArgument) {
  Embedded c(random_policy(policy_kinds()[0].settings));
  const Embedded other(random_policy(policy_kinds()[2].settings));
  const float values[5] = {};
  const qflint_observation seen = {values, nullptr, nullptr, 5, nullptr, 0};
  float* out = c.outputs.data();
  qflint_error* error = &c.error;
  qflint_policy* policy = c.policy;
  qflint_context* context = c.context;
  constexpr qflint_status null = QFLINT_NULL_POINTER;
  constexpr qflint_status bad = QFLINT_BAD_ARGUMENT;

  EXPECT_TRUE(c.says(qflint_policy_load(nullptr, &policy, error), null, "`path`"));
  EXPECT_EQ(policy, nullptr);
  EXPECT_TRUE(c.says(qflint_policy_load("x", nullptr, error), null, "`policy`"));
  EXPECT_TRUE(c.says(qflint_policy_load("absent", &policy, error), QFLINT_BAD_FILE, "absent"));
  EXPECT_EQ(qflint_policy_load(std::string(5000, 'x').c_str(), &policy, error), QFLINT_BAD_FILE);
  EXPECT_EQ(std::string_view(c.error.message).size(), sizeof c.error.message - 1);
  EXPECT_TRUE(c.says(qflint_policy_from_bytes(nullptr, 9, &policy, error), null, "`bytes`"));
  EXPECT_TRUE(c.says(qflint_policy_from_bytes("", 0, &policy, error), QFLINT_BAD_FILE, "not a"));
  EXPECT_TRUE(c.says(qflint_policy_actor(nullptr, 0, &policy, error), null, "`team`"));
  EXPECT_TRUE(c.says(qflint_policy_actor(c.policy, 1ULL << 32, &policy, error), bad, "not among"));
  EXPECT_TRUE(c.says(qflint_policy_publish(c.policy, nullptr, error), null, "`weights`"));
  EXPECT_TRUE(c.says(qflint_policy_publish(c.policy, other.policy, error), bad, "shape"));
  EXPECT_TRUE(c.says(qflint_context_create(nullptr, 1, &context, error), null, "`policy`"));
  EXPECT_EQ(context, nullptr);
  EXPECT_TRUE(c.says(qflint_context_create(c.policy, 0, &context, error), bad, "rows, not 0"));
  EXPECT_TRUE(c.says(qflint_context_create(c.policy, SIZE_MAX, &context, error), bad, "rows"));
  EXPECT_TRUE(c.says(qflint_reset(nullptr, 0, error), null, "`context`"));
  EXPECT_TRUE(c.says(qflint_reset(c.context, 2, error), bad, "row 2"));
  EXPECT_TRUE(c.says(qflint_values(nullptr, &seen, 1, out, 7, error), null, "`context`"));
  EXPECT_TRUE(c.says(qflint_values(c.context, &seen, 1, nullptr, 7, error), null, "`values`"));
  EXPECT_TRUE(c.says(qflint_values(c.context, &seen, 1, out, 6, error), bad, "needs 7 floats"));
  EXPECT_TRUE(c.says(qflint_values(c.context, &seen, 3, out, 21, error), bad, "has 2 rows"));
  EXPECT_TRUE(c.says(qflint_act_discrete(c.context, &seen, 1, nullptr, error), null, "`choices`"));
  EXPECT_TRUE(c.says(qflint_act_continuous(c.context, &seen, 1, out, 7, error), bad,
                     "qflint_act_discrete"));
  EXPECT_EQ(qflint_values(nullptr, nullptr, 1, nullptr, 0, nullptr), null);
  EXPECT_EQ(qflint_policy_info(nullptr), nullptr);
  EXPECT_EQ(qflint_context_version(nullptr), -1);
  qflint_policy_free(nullptr);
  qflint_context_free(nullptr);
}

TEST(CInterface, TakesPartsByName) {
  Embedded c(random_policy(
      {{.type = ElementType::parts, .parts = {{"speed", {2}}, {"keys", {1}, ElementType::uint8}}},
       {2}}));
  ASSERT_EQ(c.info.part_count, 2U);
  EXPECT_EQ(c.info.observation_type, QFLINT_PARTS);
  EXPECT_STREQ(c.info.parts[1].name, "keys");
  EXPECT_EQ(c.info.parts[1].type, QFLINT_BYTES);
  EXPECT_EQ(c.info.parts[0].size, 2U);

  const float speed[] = {1, 2};
  const std::uint8_t key = 7;
  const qflint_part fast = {"speed", {speed, nullptr, nullptr, 2, nullptr, 0}};
  const qflint_part pressed = {"keys", {nullptr, &key, nullptr, 1, nullptr, 0}};
  const auto run = [&](const std::vector<qflint_part>& parts) {
    const qflint_observation joined = qflint_join_parts(parts.data(), parts.size());
    return c.run(&joined);
  };
  EXPECT_EQ(run({pressed, {"other", {}}, fast}), QFLINT_OK);
  EXPECT_TRUE(c.says(run({fast}), QFLINT_BAD_OBSERVATION, "no part 'keys'"));
  EXPECT_TRUE(c.says(run({fast, pressed, fast}), QFLINT_BAD_OBSERVATION, "more than one part"));
  EXPECT_TRUE(c.says(run({fast, {"keys", fast.value}}), QFLINT_BAD_OBSERVATION, "part 'keys'"));
  EXPECT_TRUE(c.says(run({fast, {nullptr, fast.value}}), QFLINT_NULL_POINTER, "`name`"));
  EXPECT_TRUE(c.says(run({}), QFLINT_NULL_POINTER, "`parts`"));
  EXPECT_TRUE(c.says(c.run(&fast.value), QFLINT_BAD_OBSERVATION, "of parts"));
}

TEST(CInterface, NeverHandsOnAnActionThatIsNotANumber) {
  for (const bool int8 : {false, true}) {
    const PolicySettings settings = {{{2}}, {.low = {-1}, .high = {1}}, {}, {.hidden = {2}}, false,
                                     int8};
    const Network network = network_of(settings);
    const std::vector<Tensor> tensors = {{"layers.0.weight", {2, 2}, {9, 0, 0, 9}},
                                         {"layers.0.bias", {2}, {0, 0}},
                                         {"layers.1.weight", {1, 2}, {1, -1}},
                                         {"layers.1.bias", {1}, {0}}};
    Embedded c(
        policy_of(std::make_shared<PolicyModel>(settings, import_weights(network, tensors))));
    const float huge[] = {3e38F, 3e38F};
    const qflint_observation seen = {huge, nullptr, nullptr, 2, nullptr, 0};
    EXPECT_TRUE(c.says(c.run(&seen), QFLINT_OVERFLOW, "not finite"));
    EXPECT_EQ(c.outputs[0], 0);
  }
}

TEST(CInterface, TakesOneActorOfATeam) {
  Policy team = random_policy(policy_kinds()[4].settings);
  Embedded c(team);
  EXPECT_EQ(c.info.agents, 2U);
  qflint_policy* actor = nullptr;
  qflint_context* context = nullptr;
  ASSERT_EQ(qflint_policy_actor(c.policy, 1, &actor, nullptr), QFLINT_OK);
  EXPECT_EQ(qflint_policy_info(actor)->observation_size, 4U);
  EXPECT_EQ(qflint_policy_info(actor)->high[0], 5);
  ASSERT_EQ(qflint_context_create(actor, 1, &context, nullptr), QFLINT_OK);
  qflint_policy_free(actor);

  const std::vector<float> all = {1, -1, 0.5F, 2, 0, -2, 1};
  const qflint_observation own = in_c(std::span(all).last(4));
  std::vector<float> action(2);
  EXPECT_EQ(qflint_act_continuous(context, &own, 1, action.data(), 2, nullptr), QFLINT_OK);
  EXPECT_TRUE(std::ranges::equal(action, team.act(all).values.last(2)));
  qflint_context_free(context);
}

}  // namespace
}  // namespace qflint::test
