// The environments that are named "lib:PATH".
#pragma once

#include <memory>
#include <span>

#include "qflint/vector_env.hpp"

namespace qflint::envs {

/// Loads the library at once. The library's environment is created at the first reset.
std::unique_ptr<Env> make_library_env(const EnvSettings& settings);

/// One batched VectorEnv to replace `envs`, if there are several and all are unused, from one
/// library and with the same options. Otherwise null.
std::unique_ptr<VectorEnv> join_library_envs(std::span<const std::unique_ptr<Env>> envs);

}  // namespace qflint::envs
