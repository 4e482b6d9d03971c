// Another program, for the tests that run one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace qflint::test {

class Child {
 public:
  /// It starts in `folder`, and prints into the files "stdout" and "stderr" there.
  Child(std::vector<std::string> words, const std::filesystem::path& folder);

  /// Its exit code, which is negative if it was killed.
  int wait() const;
  /// With no chance to tidy up.
  void kill() const;
#ifndef _WIN32
  void send(int signal) const;
#endif

 private:
  std::intptr_t id_ = 0;
};

/// An empty value removes the variable.
void set_environment(const char* name, const char* value);

}  // namespace qflint::test
