#include "os/shared_library.h"

#include <dlfcn.h>

namespace qflint::os {

void* load_library(const std::filesystem::path& path, std::string& error) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) error = dlerror();  // NOLINT(concurrency-mt-unsafe): it is per thread.
  return library;
}

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

}  // namespace qflint::os
