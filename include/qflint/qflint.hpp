// The whole C++ interface, except for qflint/dynamics.hpp.
#pragma once

#include "qflint/actor_critic.hpp"
#include "qflint/background.hpp"
#include "qflint/dqn.hpp"
#include "qflint/env.hpp"
#include "qflint/error.hpp"
#include "qflint/export.hpp"
#include "qflint/on_policy.hpp"
#include "qflint/policy.hpp"
#include "qflint/preset.hpp"
#include "qflint/replay.hpp"
#include "qflint/train.hpp"
#include "qflint/vector_env.hpp"
