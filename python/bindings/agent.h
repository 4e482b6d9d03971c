#pragma once

#include <memory>
#include <mutex>

#include "bindings/module.h"
#include "bindings/tables.h"
#include "qflint/agent.hpp"

namespace qflint::python {

struct BoundAgent {
  explicit BoundAgent(std::unique_ptr<Agent> made)
      : agent(std::move(made)), spaces{agent->observation_space(), agent->action_space()} {}

  /// Returns `work(agent)`, which runs with the agent locked and the GIL released.
  template <class Work>
  auto run(Work work) {
    const Turn turn = take_turn(mutex, "agent");
    const WithoutGil released;
    return work(*agent);
  }

  std::unique_ptr<Agent> agent;
  Spaces spaces;
  std::recursive_mutex mutex;
};

}  // namespace qflint::python
