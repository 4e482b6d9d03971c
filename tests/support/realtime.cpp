#include "support/realtime.h"

#include <stdexcept>

#if defined(__linux__) && defined(__GLIBC__) && !defined(QFLINT_SANITIZED)

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstddef>
#include <iterator>

namespace {

thread_local std::int64_t locks = 0;

bool forbid_system_calls() {
  sock_filter program[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL)};
  const sock_fprog filter = {std::size(program), program};
  return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

/// As `waitpid` gives it.
int status_when_confined(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    if (!forbid_system_calls()) _exit(1);
    work();
    _exit(0);
  }
  int status = -1;
  if (child > 0) waitpid(child, &status, 0);
  return status;
}

}  // namespace

// A program's own definitions take the place of glibc's, in its shared libraries too.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define QFLINT_COUNT(function, Lock)                                                     \
  extern "C" [[gnu::visibility("default")]] int function(Lock* lock) noexcept {          \
    static std::atomic<void*> real = nullptr;                                            \
    if (real == nullptr) real = dlsym(RTLD_NEXT, #function);                             \
    ++locks;                                                                             \
    return reinterpret_cast<int (*)(Lock*)>(real.load(std::memory_order_relaxed))(lock); \
  }
QFLINT_COUNT(pthread_mutex_lock, pthread_mutex_t)
QFLINT_COUNT(pthread_mutex_trylock, pthread_mutex_t)
QFLINT_COUNT(pthread_rwlock_rdlock, pthread_rwlock_t)
QFLINT_COUNT(pthread_rwlock_wrlock, pthread_rwlock_t)
QFLINT_COUNT(pthread_spin_lock, pthread_spinlock_t)
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)

bool qflint::test::watches_real_time() {
  return status_when_confined([] {}) == 0;
}

std::int64_t qflint::test::locks_in(const std::function<void()>& work) {
  const std::int64_t before = locks;
  work();
  return locks - before;
}

bool qflint::test::makes_a_system_call(const std::function<void()>& work) {
  const int status = status_when_confined(work);
  if (status != 0 && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)) {
    throw std::runtime_error("the child process failed for some other reason");
  }
  return status != 0;
}

#else

bool qflint::test::watches_real_time() { return false; }

std::int64_t qflint::test::locks_in(const std::function<void()>& /*work*/) {
  throw std::logic_error("locks cannot be counted in this build");
}

bool qflint::test::makes_a_system_call(const std::function<void()>& /*work*/) {
  throw std::logic_error("system calls cannot be watched in this build");
}

#endif
