// What every built-in environment promises.
#include "envs/registry.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "core/space.h"
#include "qflint/error.hpp"

namespace qflint {
namespace {

void expect_env_refusal(const std::function<void()>& call, const std::string& cause) {
  try {
    call();
    ADD_FAILURE() << "expected an error about: " << cause;
  } catch (const InputError& error) {
    EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
  }
}

class EveryEnv : public testing::TestWithParam<std::string> {
 protected:
  /// The bytes of each observation in three episodes, checked against the space.
  std::vector<std::byte> play(std::optional<std::uint64_t> seed) {
    const ObservationSpace space = env->observation_space();
    std::vector<std::byte> seen;
    for (int episode = 0; episode < 3; ++episode) {
      Step step{.observation = env->reset(episode == 0 ? seed : std::nullopt)};
      for (int i = 0;; ++i) {
        check(step.observation, space);
        seen.insert(seen.end(), step.observation.bytes().begin(), step.observation.bytes().end());
        if (step.terminated || step.truncated) break;
        step = act(i);
      }
    }
    return seen;
  }

  /// The ith choice, or real values that lie the ith share of the way between their bounds.
  Step act(int i) {
    const ActionSpace space = env->action_space();
    if (!space.continuous()) return env->step(i % space.count);
    std::vector<float> values = space.low;
    for (std::size_t k = 0; k < values.size(); ++k) {
      values[k] = std::lerp(space.low[k], space.high[k], static_cast<float>((i + k) % 4) / 3);
    }
    return env->step(values);
  }

  std::unique_ptr<Env> env = make_env({.name = GetParam()});
};

TEST_P(EveryEnv, HasValidSpaces) {
  EXPECT_NO_THROW(check(env->observation_space()));
  EXPECT_NO_THROW(check(env->action_space()));
}

TEST_P(EveryEnv, ASeedRestartsTheSequenceAndNoSeedCarriesOn) {
  const std::vector<std::byte> first = play(7);
  EXPECT_TRUE(play({}) != first);
  EXPECT_TRUE(play(8) != first);
  EXPECT_TRUE(play(7) == first);
}

TEST_P(EveryEnv, RefusesStepsOutsideAnEpisodeAndBadActions) {
  expect_env_refusal([&] { act(0); }, "no episode has started");
  play(0);
  expect_env_refusal([&] { act(0); }, "the episode has ended");
  env->reset({});
  const ActionSpace space = env->action_space();
  if (space.continuous()) {
    expect_env_refusal([&] { env->step(0); }, "real values");
    expect_env_refusal([&] { env->step(std::vector(space.low.size(), NAN)); }, "not finite");
  } else {
    expect_env_refusal([&] { env->step(-1); }, "action -1");
    expect_env_refusal([&] { env->step(space.count); }, "is not among");
  }
  EXPECT_NO_THROW(act(0));
}

TEST_P(EveryEnv, ItsPictureFollowsItsState) {
  env->reset(0);
  const Picture before = env->render().value();
  EXPECT_EQ(before.pixels.size(), std::size_t{3} * before.height * before.width);
  EXPECT_TRUE(env->render().value().pixels == before.pixels);
  for (int i = 0; i < 3; ++i) act(0);
  const Picture after = env->render().value();
  EXPECT_EQ(after.pixels.size(), before.pixels.size());
  EXPECT_TRUE(after.pixels != before.pixels);
}

INSTANTIATE_TEST_SUITE_P(Builtin, EveryEnv, testing::ValuesIn(env_names()),
                         [](const auto& test) { return test.param; });

TEST(EnvRegistry, SettingsShapeTheSpaces) {
  EXPECT_EQ(make_env({.name = "bitflip", .bits = 50})->action_space().count, 50);
  EXPECT_EQ(make_env({.name = "paddle", .height = 88, .width = 80})->observation_space().shape,
            (std::vector{88, 80, 1}));
  EXPECT_EQ(make_env({.name = "paddle", .colour = true})->observation_space().shape,
            (std::vector{84, 84, 3}));
}

TEST(EnvRegistry, NamesWhatItRefuses) {
  expect_env_refusal([] { (void)make_env({.name = "cartpol"}); }, "did you mean 'cartpole'");
  expect_env_refusal([] { (void)make_env({.name = "bitflip", .bits = 0}); }, "bits");
  expect_env_refusal([] { (void)make_env({.name = "paddle", .width = -3}); }, "width");

  EnvSettings cartpole;
  Value table;
  table.put("bits", {.data = std::int64_t{8}});
  expect_env_refusal([&] { declare(cartpole).read(table); }, "bits");
}

}  // namespace
}  // namespace qflint
