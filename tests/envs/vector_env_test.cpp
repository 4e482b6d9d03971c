#include "qflint/vector_env.hpp"

#include "support/messages.h"
#include "support/toy_env.h"

namespace qflint::test {
namespace {

/// Environment i counts to i + 1, and pays 1 a step. Then it terminates if i is even, and is
/// otherwise truncated. It writes in place.
class Counting final : public VectorEnv {
 public:
  explicit Counting(int size) : counts_(size) {}

  [[nodiscard]] int size() const override { return static_cast<int>(counts_.size()); }
  [[nodiscard]] ObservationSpace observation_space() const override { return {.shape = {1}}; }
  [[nodiscard]] ActionSpace action_space() const override { return {.count = 2, .masked = true}; }

  void reset(std::span<const std::uint64_t> /*seeds*/, ObservationBatch& observations) override {
    std::ranges::fill(counts_, 0);
    show(observations);
  }

  void step(std::span<const Action> actions, VectorStep& step) override {
    for (int i = 0; i < size(); ++i) {
      EXPECT_EQ(actions[i].index, 1);
      const bool ends = ++counts_[i] > static_cast<float>(i);
      step.rewards[i] = 1;
      step.terminated[i] = ends && i % 2 == 0 ? 1 : 0;
      step.truncated[i] = ends && i % 2 == 1 ? 1 : 0;
      if (ends) step.final_observations.floats()[i] = std::exchange(counts_[i], 0);
    }
    show(step.observations);
    if (spoil) spoil(step);
  }

  std::function<void(VectorStep&)> spoil;

 private:
  void show(ObservationBatch& observations) const {
    std::ranges::copy(counts_, observations.floats().begin());
    for (std::size_t i = 0; i < counts_.size(); ++i) observations.masks()[2 * i] = 0;
  }

  std::vector<float> counts_;
};

Dqn counter(int environments) {
  return {
      {{1}}, {2, true}, {.environments = environments, .batch_size = 4, .network = {.hidden = {}}}};
}

TEST(VectorEnv, GivesItsTrueLastObservationsAndItsTwoEndings) {
  Counting envs(4);
  Dqn agent = counter(4);
  HostCollector collector(envs, 0);
  collector.collect(Learner::of(agent));
  const std::span<const Transition> second = collector.collect(Learner::of(agent));
  for (const auto& [i, from, to] : {std::array{0, 0, 1}, {1, 1, 2}, {2, 1, 2}}) {
    EXPECT_EQ(second[i].observation.floats()[0], from);
    EXPECT_EQ(second[i].next_observation.floats()[0], to);
    EXPECT_EQ(second[i].terminated, i == 0);
    EXPECT_EQ(second[i].truncated, i == 1);
  }
  EXPECT_EQ(collector.collect(Learner::of(agent))[1].observation.floats()[0], 0);
}

TEST(VectorEnv, TrainsAndIsEvaluatedWithoutFavouringShortEpisodes) {
  Counting envs(4);
  Counting exams(3);
  Dqn agent = counter(4);
  const auto [progress, policy] =
      train_batched(agent, envs, exams, {.steps = 48, .evaluation = {.episodes = 6}});
  EXPECT_EQ(progress.counts.episodes, 12 + 6 + 4 + 3);
  EXPECT_DOUBLE_EQ(progress.final.value_or(Score{}).return_mean, 2);
  EXPECT_DOUBLE_EQ(evaluate_batched(policy, envs, 6, 0).return_mean, (1 + 2 + 3 + 4 + 1 + 2) / 6.0);
  const Score cut = evaluate_batched(policy, envs, 4, 0, 2);
  EXPECT_EQ(cut.cut_episodes, 2);
  EXPECT_EQ(cut.length_mean, 1.75);
}

TEST(VectorEnv, OfEnvsTrainsAsTheirFactoryDoes) {
  const DqnSettings settings = {.environments = 3, .batch_size = 8, .network = {.hidden = {8}}};
  Dqn by_factory = Player(toy(true), settings).agent;
  Dqn by_vector = Player(toy(true), settings).agent;
  train(by_factory, toy(true), {.steps = 90});
  train_batched(by_vector, *make_envs(toy(true), 3), *make_envs(toy(true), 2), {.steps = 90});
  EXPECT_TRUE(bits_of(by_factory.policy()) == bits_of(by_vector.policy()));
}

/// Its score is a count that `reset` clears.
class Scored final : public Env {
 public:
  explicit Scored(int length) : length_(length) {}
  [[nodiscard]] ObservationSpace observation_space() const override { return {.shape = {1}}; }
  [[nodiscard]] ActionSpace action_space() const override { return {2, true}; }
  Observation reset(std::optional<std::uint64_t> /*seed*/) override { return points_ = {0}; }
  Step step(Action /*action*/) override {
    return {points_, 0, ++points_[0] == static_cast<float>(length_)};
  }
  [[nodiscard]] double score(std::span<const double> /*returns*/) const override {
    return points_[0];
  }

 private:
  int length_;
  std::array<float, 1> points_ = {};
};

TEST(VectorEnv, AnEnvIsScoredWhereItsEpisodeEnded) {
  int length = 0;
  const EnvFactory make = [&] { return std::make_unique<Scored>(length += 2); };
  const std::unique_ptr<VectorEnv> envs = make_envs(make, 1);
  Dqn agent = counter(1);
  const Progress progress = train_batched(agent, *envs, *make_envs(make, 2), {.steps = 9}).progress;
  EXPECT_EQ(progress.training.value_or(Score{}).return_mean, 2);
  EXPECT_DOUBLE_EQ(progress.final.value_or(Score{}).return_mean, 5);
}

TEST(VectorEnv, NamesWhatItRefuses) {
  Counting envs(2);
  Counting exams(1);
  const auto run = [&](int environments, VectorEnv& evaluation) {
    Dqn agent = counter(environments);
    train_batched(agent, envs, evaluation, {.steps = 20});
  };
  EXPECT_REFUSED(run(3, exams), "the agent has environments = 3, but was given 2");
  EXPECT_REFUSED(run(2, envs), "environments of their own");
  envs.spoil = [](VectorStep& step) { step.rewards.pop_back(); };
  EXPECT_REFUSED(run(2, exams), "a member with 1 entries");
  envs.spoil = [](VectorStep& step) { step.observations.floats()[1] = NAN; };
  EXPECT_REFUSED(run(2, exams), "of the observation is nan");
  envs.spoil = [](VectorStep& step) { (void)step.observations.pixels(); };
  EXPECT_REFUSED(run(2, exams), "not bytes");
  envs.spoil = [](VectorStep& step) { step.observations.set(2, std::array{0.0F}); };
  EXPECT_REFUSED(run(2, exams), "row 2 is not among 0 to 1");
  EXPECT_REFUSED((void)make_vector_env({}), "at least one");
}

}  // namespace
}  // namespace qflint::test
