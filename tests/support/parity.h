// Holding an agent to a fixture that PyTorch made.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/setting.h"
#include "io/safetensors.h"
#include "qflint/agent.hpp"

namespace qflint::test {

class TorchFixture {
 public:
  /// Reads tests/fixtures/torch/`name`, and sets the agent's settings that were declared.
  TorchFixture(const std::string& name, Settings agent);

  std::vector<float> operator[](const std::string& name) const { return file_.floats(name).values; }

  ObservationSpace observations;
  ActionSpace actions;

 private:
  std::string bytes_;
  Safetensors file_;
};

void expect_values(std::span<const float> got, std::span<const float> expected);

/// Feeds the agent, and compares the statistics of each update and its policy's weights at the end.
void expect_updates(Agent& agent, std::span<const Transition> transitions,
                    const TorchFixture& fixture);

}  // namespace qflint::test
