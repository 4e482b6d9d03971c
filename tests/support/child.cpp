#include "support/child.h"

#include <algorithm>
#include <cstdlib>

#include "core/require.h"
#include "os/path.h"

#ifdef _WIN32

#include <windows.h>

namespace qflint::test {

// No test's word has a double quote, or a backslash at its end.
Child::Child(std::vector<std::string> words, const std::filesystem::path& folder) {
  std::wstring line;
  for (const std::string& word : words) line += L'"' + os::path_of(word).wstring() + L"\" ";
  SECURITY_ATTRIBUTES inherited = {sizeof inherited, nullptr, TRUE};
  const auto open = [&](const char* name) {
    return CreateFileW((folder / name).c_str(), GENERIC_WRITE,
                       FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, &inherited,
                       CREATE_ALWAYS, 0, nullptr);
  };
  STARTUPINFOW start = {};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdOutput = open("stdout");
  start.hStdError = open("stderr");
  PROCESS_INFORMATION process = {};
  const BOOL started = CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr,
                                      folder.c_str(), &start, &process);
  for (const HANDLE handle : {start.hStdOutput, start.hStdError, process.hThread})
    CloseHandle(handle);
  if (started == 0) fail("cannot start {}", words[0]);
  id_ = reinterpret_cast<std::intptr_t>(process.hProcess);
}

int Child::wait() const {
  const auto process = reinterpret_cast<HANDLE>(id_);
  DWORD code = 0;
  WaitForSingleObject(process, INFINITE);
  GetExitCodeProcess(process, &code);
  CloseHandle(process);
  return static_cast<int>(code);
}

void Child::kill() const { TerminateProcess(reinterpret_cast<HANDLE>(id_), static_cast<UINT>(-9)); }

void set_environment(const char* name, const char* value) { _putenv_s(name, value); }

}  // namespace qflint::test

#else

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace qflint::test {

Child::Child(std::vector<std::string> words, const std::filesystem::path& folder) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, 1, "stdout", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, 2, "stderr", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot start {}", words[0]);
  id_ = child;
}

int Child::wait() const {
  int status = 0;
  waitpid(static_cast<pid_t>(id_), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

void Child::kill() const { send(SIGKILL); }
void Child::send(int signal) const { ::kill(static_cast<pid_t>(id_), signal); }

void set_environment(const char* name, const char* value) {
  *value != 0 ? setenv(name, value, 1) : unsetenv(name);
}

}  // namespace qflint::test

#endif
