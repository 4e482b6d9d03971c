#include <qflint/qflint.hpp>

int main() {
  const auto make = [] { return qflint::make_env({.name = "cartpole"}); };
  qflint::Dqn agent(make()->observation_space(), make()->action_space(), {.double_q = true});
  qflint::train(agent, make, {.steps = 50'000}).policy.save("policy.safetensors");
}
