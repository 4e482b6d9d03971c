// A task that suits every setting of a DQN at once, and ways to drive and compare agents.
#pragma once

#include <algorithm>
#include <array>
#include <random>
#include <string>

#include "io/file.h"
#include "qflint/qflint.hpp"
#include "support/temporary_folder.h"
#include "train/host_collector.h"

namespace qflint::test {

/// Flipping three bits, shown as a 3x3 image of floats: a row of bits, a row of their goal and a
/// row of noise. The mask forbids flipping the same bit twice running.
class ToyEnv final : public Env {
 public:
  explicit ToyEnv(bool masked = false, Goal::Match match = Goal::Match::exact)
      : masked_(masked), match_(match) {}

  static void judge(std::span<const float> achieved, std::span<const float> desired,
                    std::span<float> rewards, std::span<std::uint8_t> successes) {
    for (std::size_t i = 0; i < rewards.size(); ++i) {
      const bool same = std::ranges::equal(achieved.subspan(3 * i, 3), desired.subspan(3 * i, 3));
      successes[i] = same ? 1 : 0;
      rewards[i] = same ? 0 : -1;
    }
  }

  [[nodiscard]] ObservationSpace observation_space() const override {
    Goal goal = {.size = 3, .achieved = 0, .desired = 3, .match = match_, .threshold = 0.5F};
    if (match_ == Goal::Match::custom) goal.judge = judge;
    return {.shape = {3, 3}, .goal = goal};
  }
  [[nodiscard]] ActionSpace action_space() const override { return {3, masked_}; }

  Observation reset(std::optional<std::uint64_t> seed) override {
    if (seed) random_.seed(*seed);
    for (float& value : values_) value = static_cast<float>(random_() % 2);
    mask_ = {1, 1, 1};
    steps_ = 0;
    return observe();
  }

  Step step(Action action) override {
    values_.at(action.index) = 1 - values_.at(action.index);
    mask_ = {1, 1, 1};
    mask_.at(action.index) = 0;
    const bool success = std::equal(&values_[0], &values_[3], &values_[3]);
    return {observe(), success ? 0.0F : -1.0F, success, ++steps_ == 4, success};
  }

 private:
  Observation observe() {
    for (int i = 6; i < 9; ++i) values_[i] = static_cast<float>(random_() % 100) / 100;
    return masked_ ? Observation(values_).with_mask(mask_) : Observation(values_);
  }

  bool masked_;
  Goal::Match match_;
  std::minstd_rand random_;
  std::array<float, 9> values_ = {};
  std::array<std::uint8_t, 3> mask_ = {};
  int steps_ = 0;
};

inline EnvFactory toy(bool masked = false, Goal::Match match = Goal::Match::exact) {
  return [=] { return std::make_unique<ToyEnv>(masked, match); };
}

inline EnvFactory built_in(const EnvSettings& settings) {
  return [=] { return make_env(settings); };
}

/// Environments on the host, for a test that hands an agent its transitions itself.
class Rollout {
 public:
  Rollout(const EnvFactory& make, int environments, std::int64_t seed)
      : envs_(make_envs(make, environments)),
        collector_(std::make_unique<HostCollector>(*envs_, seed)) {}

  std::span<const Transition> step(Agent& agent) { return collector_->collect(Learner::of(agent)); }

 private:
  std::unique_ptr<VectorEnv> envs_;
  std::unique_ptr<HostCollector> collector_;
};

/// A DQN with its environments.
struct Player {
  Player(const EnvFactory& make, const DqnSettings& settings)
      : agent(make()->observation_space(), make()->action_space(), settings),
        rollout(make, settings.environments, settings.seed) {}

  /// Steps every environment this many times.
  void play(int steps) {
    for (int i = 0; i < steps; ++i) agent.step(rollout.step(agent));
  }

  Dqn agent;
  Rollout rollout;
};

inline std::string contents(const std::filesystem::path& path) { return read_file(path, 1 << 26); }

/// The policy's file, to compare bit for bit. Saving fails if a weight is not finite.
inline std::string bits_of(const Policy& policy) {
  const TemporaryFolder folder;
  policy.save(folder / "policy");
  return contents(folder / "policy");
}

}  // namespace qflint::test
