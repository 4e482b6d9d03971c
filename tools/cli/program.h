// The command line as a function, which the qflint program and the Python package both call.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "envs/registry.h"

namespace qflint::cli {

/// Makes the environments that are not built in. With `images`, one will be asked to render.
using Host = std::function<std::unique_ptr<Env>(const EnvChoice& settings, bool images)>;

/// Runs a command line and returns its exit code. Errors are thrown.
int run_command(int argc, char** argv, const Host& host = {});

/// Returns the exit code of `command`. If it throws, this prints the error and returns its code.
int exit_code_of(const std::function<int()>& command);

/// The working directory at the start. The command's paths are relative to it, even if a host's
/// environment changes directory.
const std::filesystem::path& first_directory();
std::filesystem::path from_first_directory(const std::filesystem::path& path);

/// An environment of the running command: a built-in one, or its host's.
std::unique_ptr<Env> open_env(const EnvChoice& settings, bool images = false);

}  // namespace qflint::cli
