#include <qflint/qflint.hpp>

int main() {
  const qflint::PresetSettings preset("cartpole");
  const auto make = [&] { return qflint::make_env(preset.env()); };
  qflint::Dqn agent(make()->observation_space(), make()->action_space(), preset.dqn());
  qflint::train(agent, make, preset.train()).policy.save("policy.safetensors");
}
