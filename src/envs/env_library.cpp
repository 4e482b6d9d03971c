#include "envs/env_library.h"

#include <filesystem>
#include <map>
#include <mutex>

#include "core/require.h"
#include "core/space.h"
#include "core/text.h"
#include "envs/registry.h"
#include "os/path.h"
#include "os/shared_library.h"

namespace qflint::envs {
namespace {

/// Refuses a library that has changed on disk, since the loader would return its earlier code.
void expect_unchanged(const std::filesystem::path& path, const std::string& name) {
  static std::mutex mutex;
  static std::map<std::filesystem::path, std::filesystem::file_time_type> loaded;
  std::error_code gone;
  const auto written = last_write_time(path, gone);
  const std::scoped_lock lock(mutex);
  require(loaded.emplace(weakly_canonical(path, gone), written).first->second == written,
          "{:.300} has changed since this process loaded it: start the process again, or give the "
          "new library another name",
          printable(name));
}

/// The name is always a path, so no library is ever taken from the system's folders.
void* load(const std::string& name) {
  const std::filesystem::path path = os::path_of(name.substr(library_prefix.size()));
  std::error_code absent;
  require(is_regular_file(path, absent) && name.find('\0') == std::string::npos,
          "cannot load {:.300}: there is no such file", printable(name));
  std::string error;
  void* library = os::load_library(absolute(path), error);
  require(library != nullptr, "cannot load {:.300}: {}", printable(name), printable(error));
  expect_unchanged(path, name);
  return library;
}

}  // namespace

EnvLibrary::EnvLibrary(const EnvSettings& settings)
    : name(printable(settings.name)), options(settings.options) {
  void* library = load(settings.name);
  const auto find = [&]<class Function>(Function& function, const char* symbol, bool needed) {
    function = reinterpret_cast<Function>(os::find_symbol(library, symbol));
    require(function != nullptr || !needed, "{} has no function {}: see qflint/env.h", name,
            symbol);
  };
  decltype(&qflint_env_version) version = nullptr;
  find(version, "qflint_env_version", true);
  require(version() == QFLINT_ENV_VERSION,
          "{} is written for version {} of qflint/env.h, and this qflint has version {}", name,
          version(), QFLINT_ENV_VERSION);
  decltype(&qflint_env_describe) describe = nullptr;
  find(describe, "qflint_env_describe", true);
  find(create, "qflint_env_create", true);
  find(destroy, "qflint_env_destroy", true);
  find(reset, "qflint_env_reset", true);
  find(step, "qflint_env_step", true);
  find(restore, "qflint_env_restore", false);
  find(save, "qflint_env_save", restore != nullptr);
  find(restore, "qflint_env_restore", save != nullptr);
  find(render, "qflint_env_render", false);

  require(options.find('\0') == std::string::npos, "env.options cannot hold a null character");
  qflint_env_spaces described = {};
  call(describe, "qflint_env_describe", options.c_str(), &described);
  require(described.observation != nullptr && described.action != nullptr,
          "{}: qflint_env_describe left a space null", name);
  try {
    spaces = parse_spaces(described.observation, described.action);
  } catch (const InputError& error) {
    refuse("{}: {}", name, error.what());
  }
  const ElementType type = spaces.observations.type;
  require(type == ElementType::float32 || type == ElementType::uint8,
          "{}: a library's observations are float32 or uint8, not {}", name, qflint::name(type));
}

void EnvLibrary::failed(const char* function, int code, qflint_error& error) const {
  error.message[sizeof error.message - 1] = 0;
  refuse("{}: {} failed: {}", name, function,
         error.message[0] != 0 ? printable(error.message) : fmt::format("it gave {}", code));
}

}  // namespace qflint::envs
