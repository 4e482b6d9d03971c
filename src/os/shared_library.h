#pragma once

#include <filesystem>
#include <string>

namespace qflint::os {

/// Loads the library at an absolute path for the rest of the process's life, since it may have
/// started threads. Gives null, and the cause in `error`, if it cannot.
void* load_library(const std::filesystem::path& path, std::string& error);

/// Null if the library has no symbol of that name.
void* find_symbol(void* library, const char* name);

}  // namespace qflint::os
