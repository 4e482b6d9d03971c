#pragma once

#include <memory>

#include "qflint/env.hpp"

namespace qflint {

/// Random observations and rewards, whatever the action, in episodes of 100 steps. An observation
/// stays valid for as long as the environment does.
std::unique_ptr<Env> make_noise(const ObservationSpace& observations, const ActionSpace& actions);

}  // namespace qflint
