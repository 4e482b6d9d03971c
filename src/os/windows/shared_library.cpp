#include "os/shared_library.h"

#include <windows.h>

#include <system_error>

namespace qflint::os {

// The library's dependencies are looked for in its own folder.
void* load_library(const std::filesystem::path& path, std::string& error) {
  void* library = LoadLibraryExW(path.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  if (library == nullptr) error = std::system_category().message(static_cast<int>(GetLastError()));
  return library;
}

void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

}  // namespace qflint::os
