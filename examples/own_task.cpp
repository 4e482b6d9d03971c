// A task of your own, written once. All 64 environments step in one kernel, on the agent's device.
// If nvcc compiles this file, that can be a GPU. It exits with 0 if the drone learns to hover.
#include <cstdio>
#include <qflint/dynamics.hpp>
#include <qflint/qflint.hpp>

using qflint::dynamics::Action;
using qflint::dynamics::Outcome;
using qflint::dynamics::Random;

/// A drone in gusts, whose motor is on or off. Each step within a metre of its mark pays 1.
struct Hover {
  struct State {
    float height;
    float speed;
  };

  int time_limit = 200;
  float gusts = 2;

  [[nodiscard]] static qflint::ObservationSpace observation_space() { return {.shape = {2}}; }
  [[nodiscard]] static qflint::ActionSpace action_space() { return {.count = 2}; }

  static QFLINT_HOST_DEVICE void reset(State& state, Random& random) {
    state = {static_cast<float>(random.uniform(-0.5, 0.5)), 0};
  }

  QFLINT_HOST_DEVICE Outcome step(State& state, Action action, Random& random) const {
    const float lift = action.index == 1 ? 6 : -10;
    state.speed += 0.05F * (lift + static_cast<float>(random.uniform(-gusts, gusts)));
    state.height += 0.05F * state.speed;
    const bool lost = state.height < -1 || state.height > 1;
    return {.reward = lost ? 0.0F : 1.0F, .terminated = lost};
  }

  static QFLINT_HOST_DEVICE void observe(const State& state, float* observation) {
    observation[0] = state.height;
    observation[1] = state.speed;
  }
};

int main() {
  const qflint::EnvFactory make = qflint::dynamics::factory(Hover());
  qflint::DqnSettings settings;
  settings.environments = 64;
  settings.learn_every = 16;
  settings.gamma = 0.9;
  qflint::Dqn agent(Hover::observation_space(), Hover::action_space(), settings);

  qflint::Policy policy = qflint::train(agent, make, {.steps = 100'000}).policy;
  const qflint::Score score = qflint::evaluate(policy, *make(), /*episodes=*/100, /*seed=*/1);
  std::printf("On %s, it hovers for %.0f of 200 steps.\n", agent.device().c_str(),
              score.return_mean);
  return score.return_mean >= 195 ? 0 : 1;
}
