#pragma once

#include <filesystem>
#include <string>
#include <system_error>

#include "core/require.h"
#include "os/machine.h"
#include "os/path.h"

namespace qflint::test {

/// A new, empty folder, which is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    for (int number = 0; path_.empty() || !create_directory(path_); ++number) {
      path_ = std::filesystem::temp_directory_path() /
              fmt::format("qflint-{}-{}", os::process_id(), number);
    }
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / os::path_of(name); }

 private:
  std::filesystem::path path_;
};

}  // namespace qflint::test
