#pragma once

#include <string>
#include <string_view>

#include "envs/space_text.h"
#include "qflint/env.h"
#include "qflint/env.hpp"

namespace qflint::envs {

/// The functions of qflint/env.h in a loaded library, and its spaces for the given options.
struct EnvLibrary {
  /// Refuses a library that cannot be loaded, is of another version or lacks a function.
  explicit EnvLibrary(const EnvSettings& settings);

  /// Calls a library function that reports errors, and throws its message if it fails.
  template <class Function, class... Args>
  void call(Function function, const char* function_name, Args... args) const {
    qflint_error error;
    error.message[0] = 0;
    if (const int code = function(args..., &error); code != 0) failed(function_name, code, error);
  }

  std::string name;  ///< As messages give it: "lib:PATH".
  std::string options;
  SpacePair spaces;

  decltype(&qflint_env_create) create;
  decltype(&qflint_env_destroy) destroy;
  decltype(&qflint_env_reset) reset;
  decltype(&qflint_env_step) step;
  decltype(&qflint_env_save) save;  ///< `save`, `restore` and `render` may be null.
  decltype(&qflint_env_restore) restore;
  decltype(&qflint_env_render) render;

 private:
  [[noreturn]] void failed(const char* function, int code, qflint_error& error) const;
};

}  // namespace qflint::envs
