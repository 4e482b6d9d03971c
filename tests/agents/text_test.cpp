// Text through the public interface: agents, policies, their files and the training loop.
#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "io/file.h"
#include "io/safetensors.h"
#include "nn/weights.h"
#include "policy/model.h"
#include "qflint/qflint.hpp"
#include "support/allocations.h"
#include "support/devices.h"
#include "support/messages.h"
#include "support/temporary_folder.h"

namespace qflint {
namespace {

ObservationSpace text_space(int limit = 6) {
  return {
      .shape = {limit}, .type = ElementType::text, .vocabulary = "Go north, or go SOUTH. Café!"};
}

ActionSpace commands() { return {.count = 6, .factors = {2, 3}}; }

DqnSettings small_reader() {
  return {.batch_size = 4,
          .network = {.hidden = {8}, .embedding = 3, .lstm = 5, .factored = true},
          .replay = {.capacity = 100},
          .compute = {.device = "cpu"}};
}

std::vector<float> values_of(Policy& policy, const Observation& text) {
  const std::span<const float> values = policy.values(text);
  return {values.begin(), values.end()};
}

void play_text(Dqn& agent, int steps) {
  const std::array<const char*, 4> texts = {"go north", "", "a café, or go south", "north"};
  for (int i = 0; i < steps; ++i) {
    agent.step({texts[i % 4], agent.act(texts[i % 4]), 0.5F, texts[(i + 1) % 4], i % 7 == 6});
  }
}

TEST(Text, APolicyFileCarriesItsVocabulary) {
  const test::TemporaryFolder folder;
  Policy original = Dqn(text_space(), commands(), small_reader()).policy();
  original.save(folder / "policy.safetensors");
  Policy policy = Policy::load(folder / "policy.safetensors");
  EXPECT_EQ(policy.observation_space().vocabulary, "go north or south cafe\u0301");

  const std::vector<float> values = values_of(policy, "go north café");
  EXPECT_EQ(values, values_of(original, "go north café"));
  EXPECT_EQ(values, values_of(policy, std::string(" GO... North,CAFÉ ")));
  EXPECT_NE(values, values_of(policy, "north go café"));
}

TEST(Text, UnknownEmptyAndOverlongTextHaveDefinedValues) {
  Policy policy = Dqn(text_space(3), commands(), small_reader()).policy();
  EXPECT_EQ(values_of(policy, "go east"), values_of(policy, "go west"));
  EXPECT_NE(values_of(policy, "go east"), values_of(policy, "go"));
  EXPECT_EQ(values_of(policy, "go north or south"), values_of(policy, "go north or"));
  const std::vector<float> empty = values_of(policy, std::string_view());
  EXPECT_EQ(empty, values_of(policy, " ?"));
  for (const float value : empty) EXPECT_TRUE(std::isfinite(value));
}

// The first word sets c to 1, and the second leaves only the biases: h is tanh(1) / 2, then
// 0.15657.
TEST(Text, AFileHoldsGatesInPyTorchsOrder) {
  const PolicySettings settings = {.observation = text_space(),
                                   .action = {.count = 1},
                                   .network = {.hidden = {}, .embedding = 1, .lstm = 1}};
  const std::vector<Tensor> tensors = {{"layers.0.weight", {7, 1}, {0, 0, 1, 0, 0, 0, 0}},
                                       {"layers.1.weight_ih_l0", {4, 1}, {50, 0, 50, 0}},
                                       {"layers.1.weight_hh_l0", {4, 1}, {0, 0, 0, 0}},
                                       {"layers.1.bias_ih_l0", {4}, {1, 2, 0, 0}},
                                       {"layers.1.bias_hh_l0", {4}, {0, 0, -1, 0}},
                                       {"layers.2.weight", {1, 1}, {1}},
                                       {"layers.2.bias", {1}, {0}}};
  const test::TemporaryFolder folder;
  const std::filesystem::path path = folder / "policy.safetensors";
  policy_of(std::make_shared<PolicyModel>(settings, import_weights(network_of(settings), tensors)))
      .save(path);
  EXPECT_NEAR(Policy::load(path).values("go north")[0], (std::tanh(1) / 2 + 0.15657) / 2, 1e-5);

  const std::string bytes = read_file(path, 1 << 20);
  const Safetensors file = Safetensors::parse(bytes);
  for (const Tensor& tensor : tensors) EXPECT_EQ(file.floats(tensor.name).values, tensor.values);
}

TEST(Text, ActingAndSteppingAllocateNothing) {
  if (!test::counts_allocations()) GTEST_SKIP() << "this build cannot count allocations";
  Dqn agent(text_space(), commands(), small_reader());
  Policy policy = agent.policy();
  const std::string long_text(500, 'x');
  const auto work = [&] {
    play_text(agent, 40);
    agent.step({long_text, policy.act(long_text), 0, long_text});
  };
  EXPECT_EQ(test::allocations_in(work), 0);
  EXPECT_GT(agent.counts().updates, 30);
}

TEST(Text, AReplayGivesTokensAndJoinsTextsThatReadAlike) {
  Replay replay(text_space(3), commands(), {.batch_size = 1, .replay = {.n_step = 2}});
  replay.add({"go north", 0, 1, "go south"});
  replay.add({"Go, SOUTH!", 0, 1, "zebra"});
  ASSERT_EQ(replay.size(), 1);
  const Batch& batch = replay.sample();
  EXPECT_EQ(batch.tokens, (std::vector{2, 3, 0}));
  EXPECT_EQ(batch.next_tokens, (std::vector{1, 0, 0}));
}

TEST(Text, NamesWhatItRefuses) {
  Dqn agent(text_space(), commands(), small_reader());
  EXPECT_REFUSED(agent.act("caf\xE9"), "UTF-8 at byte 3");
  EXPECT_REFUSED(agent.act(std::vector<float>(6)), "of text, but got float32");
  EXPECT_REFUSED(Dqn({{4}}, {2}).act("go"), "of float32, but got text");
  EXPECT_REFUSED(Dqn({{4}, ElementType::text}, {2}), "need a vocabulary");
  EXPECT_REFUSED(Dqn({.shape = {4}, .vocabulary = "go"}, {2}), "only text has a vocabulary");
  EXPECT_REFUSED(Dqn(text_space(5'000), {2}), "the most words");
  EXPECT_REFUSED(Dqn(text_space(), {2}, {.frames = {.stack = 2}}), "frames.stack");
  EXPECT_REFUSED(Dqn(text_space(), {6}, small_reader()), "network.factored");
  EXPECT_REFUSED(Dqn(text_space(), {.count = 6, .factors = {2, 2}}), "2x2");

  ObservationSpace reordered = text_space();
  reordered.vocabulary = "north go or south café";
  const Policy other = Dqn(reordered, commands(), small_reader()).policy();
  EXPECT_REFUSED(agent.set_weights(other), "vocabulary");
}

TEST(Text, TrainingReportsEachEpisodeWithItsInvalidCommands) {
  const test::TemporaryFolder folder;
  const auto make = [] { return make_env({.name = "home"}); };
  DqnSettings settings = small_reader();
  Dqn agent(make()->observation_space(), make()->action_space(), settings);
  const TrainResult result =
      train(agent, make, {.steps = 200, .log_every = 0, .folder = folder / "run"});
  // An episode's return shows its count: -0.1 for each, -0.01 for other steps, and 1 for the quest.
  for (const Score& score : {result.progress.training.value(), result.progress.best.value()}) {
    const double invalid = score.invalid_mean.value();
    const double others = score.length_mean - invalid - score.success_rate.value();
    EXPECT_GT(invalid, 0);
    EXPECT_NEAR(score.return_mean, -0.1 * invalid - 0.01 * others + score.success_rate.value(),
                1e-5);
  }
  const std::string metrics = read_file(folder / "run" / "metrics.csv", 1 << 20);
  EXPECT_TRUE(test::mentions(metrics, ",invalid,"));
  // The header, a row for each episode, and perhaps one more for the last evaluation.
  EXPECT_NEAR(std::ranges::count(metrics, '\n'), agent.counts().episodes + 1.5, 0.5);
}

QFLINT_ON_MAIN_DEVICES(TextAgent);

TEST_P(TextAgent, PaddingChangesNoResult) {
  DqnSettings settings = small_reader();
  settings.compute = compute();
  Dqn tight(text_space(5), commands(), settings);
  Dqn roomy(text_space(12), commands(), settings);
  play_text(tight, 12);
  play_text(roomy, 12);
  ASSERT_GT(tight.counts().updates, 5);
  Policy first = tight.policy();
  Policy second = roomy.policy();
  const std::vector<float> expected = values_of(first, "go south");
  const std::vector<float> got = values_of(second, "go south");
  // A GPU splits a sum by its length with the padding, so the last bits may differ there.
  const double tolerance = compute().device == "cuda" ? 1e-6 : 0;
  for (std::size_t i = 0; i < got.size(); ++i) EXPECT_NEAR(got[i], expected[i], tolerance);
}

}  // namespace
}  // namespace qflint
