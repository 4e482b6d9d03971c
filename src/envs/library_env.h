// The environments that are named "lib:PATH".
#pragma once

#include <memory>
#include <span>

#include "qflint/vector_env.hpp"

namespace qflint::envs {

/// It loads the library now, and has that make its environment at the first reset.
std::unique_ptr<Env> make_library_env(const EnvSettings& settings);

/// One batch that takes their place, if they are all new and of one library with the same options.
/// Otherwise null.
std::unique_ptr<VectorEnv> join_library_envs(std::span<const std::unique_ptr<Env>> envs);

}  // namespace qflint::envs
