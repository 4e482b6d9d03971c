#include <set>

#include "io/safetensors.h"
#include "policy/model.h"
#include "support/messages.h"
#include "support/toy_env.h"

namespace qflint::test {
namespace {

std::vector<float> values_of(Policy& policy, const Observation& observation) {
  const std::span<const float> values = policy.values(observation);
  return {values.begin(), values.end()};
}

std::string small_file() {
  return bits_of(Player(toy(), {.network = {.hidden = {2}}}).agent.policy());
}

TEST(DeployedPolicy, ChoosesFromRawFramesAsItsAgentDoes) {
  // Noise, so that the choice depends on every frame of the stack.
  std::mt19937 random(0);
  const auto noise = [&] {
    std::vector<std::uint8_t> frame(std::size_t{9} * 8 * 3);
    for (std::uint8_t& value : frame) value = random() % 2 * 255;
    return frame;
  };
  const ObservationSpace spaces[] = {{{9, 8, 3}, ElementType::uint8, Channels::last},
                                     {{3, 9, 8}, ElementType::uint8, Channels::first}};
  for (int variant = 0; variant < 4; ++variant) {
    DqnSettings settings = {.learning_starts = 1000, .compute = {.device = "cpu"}};
    settings.frames = {.grey = variant >= 2, .resize = {7, 6}, .stack = 3};
    settings.network = {{{.filters = 8}}, {}, Activation::identity, true};
    Dqn agent(spaces[variant % 2], {50}, settings);
    const TemporaryFolder folder;
    agent.policy().save(folder / "policy");
    Policy policy = Policy::load(folder / "policy");

    std::set<int> chosen;
    std::vector<std::uint8_t> frame = noise();
    for (int step = 1; step <= 60; ++step) {
      const Action action = agent.act(frame, {.explore = false});
      ASSERT_EQ(policy.act(frame).index, action.index) << "variant " << variant << ", " << step;
      chosen.insert(action.index);
      const std::vector<std::uint8_t> next = noise();
      const bool ends = step % 7 == 0;
      agent.step({frame, action, 0, next, false, ends});
      frame = ends ? noise() : next;
      if (ends) policy.reset();
    }
    EXPECT_GT(chosen.size(), 3U);
  }
}

TEST(DeployedPolicy, SeesTheSameImageWithChannelsFirstOrLast) {
  const DqnSettings settings = {.network = {.convolutions = {{.filters = 4}}},
                                .frames = {.stack = 2}};
  Dqn last({{5, 4, 3}, ElementType::uint8, Channels::last}, {3}, settings);
  Dqn first({{3, 5, 4}, ElementType::uint8, Channels::first}, {3}, settings);
  first.set_weights(last.policy());
  std::array<Policy, 2> policies = {last.policy(), first.policy()};
  std::mt19937 random(0);
  for (int step = 0; step < 3; ++step) {
    std::array<std::uint8_t, 60> interleaved = {};
    std::array<std::uint8_t, 60> planar = {};
    for (int i = 0; i < 60; ++i) planar[i % 3 * 20 + i / 3] = interleaved[i] = random() % 256;
    const std::vector<float> expected = values_of(policies[0], interleaved);
    const std::vector<float> got = values_of(policies[1], planar);
    for (int action = 0; action < 3; ++action) EXPECT_NEAR(got[action], expected[action], 1e-6);
  }
}

TEST(DeployedPolicy, RefusesAWrongFrameWithBothShapesAndKeepsItsStack) {
  Policy policy = Dqn({{6, 4, 3}, ElementType::uint8}, {3}, {.frames = {.stack = 2}}).policy();
  Policy twin = policy;
  const std::vector<std::uint8_t> bright(72, 200);
  const std::vector<std::uint8_t> dark(72, 10);
  const std::vector<float> at_the_start = values_of(policy, bright);
  twin.act(bright);
  EXPECT_REFUSED(policy.act(Observation(dark).with_shape({3, 6, 4})), "6x4x3, but got 3x6x4");
  EXPECT_REFUSED(policy.act(std::span(dark).first(24)), "6x4x3 (72 values), but got 24");
  EXPECT_EQ(values_of(policy, bright), values_of(twin, bright));
  EXPECT_NE(values_of(policy, bright), at_the_start);
  Policy copy = policy;
  EXPECT_EQ(values_of(copy, bright), at_the_start);
}

TEST(PolicyFile, RoundTripsBitForBit) {
  DqnSettings settings = {.batch_size = 4, .frames = {.stack = 2}};
  settings.network = {
      {{3, {2, 3}, {1, 2}, Padding::valid, {1, 0, 2, 1}}}, {7}, Activation::tanh, true};
  Player player(toy(true), settings);
  player.play(20);
  Policy policy = player.agent.policy();
  const TemporaryFolder folder;
  policy.save(folder / "é à.safetensors");
  Policy loaded = Policy::load(folder / "é à.safetensors");
  EXPECT_TRUE(bits_of(loaded) == bits_of(policy));
  EXPECT_TRUE(loaded.action_space().masked);
  ToyEnv env;
  const Observation observation = env.reset(0);
  EXPECT_EQ(values_of(loaded, observation), values_of(policy, observation));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(PolicyFile, IsRefusedAfterAnyCutOrFlippedBit) {
  const std::string whole = small_file();
  ASSERT_EQ(refusal([&] { parse_policy(whole); }), "");
  EXPECT_REFUSED(parse_policy(whole + '\0'), "bytes after its last tensor");
  for (std::size_t i = 0; i < whole.size(); ++i) {
    EXPECT_REFUSED(parse_policy(whole.substr(0, i)), i <= 8 ? "not a safetensors" : "cut short");
    for (int bit = 0; bit < 8; ++bit) {
      std::string damaged = whole;
      damaged[i] = static_cast<char>(damaged[i] ^ 1 << bit);
      ASSERT_NE(refusal([&] { parse_policy(damaged); }), "") << "byte " << i << ", bit " << bit;
    }
  }
}

TEST(PolicyFile, IsRefusedByNameWhenItsContentsAreWrong) {
  const std::string whole = small_file();
  const Tensor wrong_shape = {"layers.0.bias", {1}, {0}};
  const Tensor infinite = {"layers.0.bias", {2}, {0, INFINITY}};
  const Tensor extra = {"layers.9.bias", {1}, {0}};
  const std::pair<std::function<void(Safetensors&)>, const char*> cases[] = {
      {[](Safetensors& file) { file.metadata["format_version"] = "99"; }, "format version is 99"},
      {[](Safetensors& file) { file.metadata.clear(); }, "not a qflint policy"},
      {[](Safetensors& file) { file.metadata["policy"] = R"({"warp":1})"; }, "'warp'"},
      {[](Safetensors& file) { file.tensors.erase("layers.1.bias"); },
       "'layers.1.bias' is missing"},
      {[&](Safetensors& file) { file.add(wrong_shape); }, "the shape 1, but the network needs 2"},
      {[&](Safetensors& file) { file.add(infinite); }, "not finite"},
      {[&](Safetensors& file) { file.add(extra); }, "5 tensors"}};
  const TemporaryFolder folder;
  for (const auto& test : cases) {
    Safetensors file = Safetensors::parse(whole);
    test.first(file);
    file.metadata["checksum"] = file.checksum();
    file.write(folder / "edited");
    const std::string message = refusal([&] { std::ignore = Policy::load(folder / "edited"); });
    EXPECT_TRUE(mentions(message, test.second));
    EXPECT_TRUE(mentions(message, (folder / "edited").string()));
  }
}

TEST(PolicyFile, IsRefusedBeforeItCanCostMuch) {
  const TemporaryFolder folder;
  write_file(folder / "long", small_file());
  truncate_file(folder / "long", std::uint64_t{1} << 36);  // A hole, on any disk.
  EXPECT_REFUSED(std::ignore = Policy::load(folder / "long"), "bytes after its last tensor");
  EXPECT_REFUSED(std::ignore = Policy::load("/dev/zero"), "not an ordinary file");
  EXPECT_REFUSED(std::ignore = Policy::load("."), "the file policy.safetensors in it");

  // Each needs only a few thousand weights.
  const ObservationSpace vast = {{4000, 4000}, ElementType::uint8};
  const Convolution shrink = {1, {1}, {256}};
  const Convolution same = {1, {1}};
  EXPECT_REFUSED(network_of({vast, {2}, {}, {{{1, {64}}, shrink}, {}}}), "multiply-adds");
  EXPECT_REFUSED(network_of({vast, {2}, {}, {{same, same, same, same, same, shrink}, {}}}),
                 "fills more");
}

TEST(PolicyFile, IsNotWrittenWhereItCouldNotBeReadBack) {
  const TemporaryFolder folder;
  Safetensors file;
  file.metadata["note"] = "caf\xE9";
  EXPECT_REFUSED(file.write(folder / "file"), "'note' is not UTF-8");
  file.metadata["note"] = std::string(Safetensors::max_header_bytes, 'x');
  EXPECT_REFUSED(file.write(folder / "file"), "the limit is 32000000");
  EXPECT_REFUSED(write_file(folder.path(), ""), "not the name of an ordinary file");
  EXPECT_REFUSED(write_file(folder / "absent/file", ""), "No such file");
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace qflint::test
