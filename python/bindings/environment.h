#pragma once

#include <memory>

#include "bindings/arrays.h"
#include "envs/registry.h"
#include "qflint/vector_env.hpp"

namespace qflint::python {

/// Reads the settings table [env].
EnvChoice read_env_table(nb::handle table);

/// A built-in environment from its settings table, or else one that calls a Task of
/// python/qflint/_tasks.py. Create it with the GIL. It can then be used and destroyed without.
std::unique_ptr<Env> env_of(nb::handle task);

/// The same for several tasks, or for one Vector of python/qflint/_vectors.py.
std::unique_ptr<VectorEnv> envs_of(const nb::list& tasks);

}  // namespace qflint::python
