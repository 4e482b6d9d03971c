#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "os/machine.h"

namespace qflint::kernels::simd {

/// Runs the tasks of a loop on several threads, including the caller's. Threads claim tasks as they
/// become free, so the caller never waits for one that has no core: it does that work itself. For
/// the same reason the pool works in a forked child, which has no other thread.
class ThreadPool {
 public:
  /// With `threads` = 0, there is one for each core that this process may use.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] int threads() const { return threads_; }

  /// A pool of just the calling thread. Any number of threads may use it at once.
  [[nodiscard]] ThreadPool& alone() { return alone_ ? *alone_ : *this; }

  /// Calls work(task, thread) for each task, and returns when all are done. It allocates nothing.
  template <class Work>
  void run(int tasks, const Work& work) {
    if (tasks == 1 || threads_ == 1) {
      for (int task = 0; task < tasks; ++task) work(task, 0);
      return;
    }
    share(tasks, &work, [](const void* erased, int task, int thread) {
      (*static_cast<const Work*>(erased))(task, thread);
    });
  }

 private:
  using Call = void (*)(const void* work, int task, int thread);

  void share(int tasks, const void* work, Call call);
  void take_tasks(int thread);
  void serve(int thread);
  void stop();

  template <class Ready>
  void await(const Ready& ready);
  void wake_sleepers();

  // These three change only while no task is unfinished, so whoever claims one may read them.
  const void* work_ = nullptr;
  Call call_ = nullptr;
  int tasks_ = 0;

  std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> stopping_ = false;

  /// The workers and their locks, which a forked child can neither use nor destroy.
  struct Crew {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<std::thread> workers;
  };

  int threads_;
  os::Process process_;
  std::unique_ptr<Crew> crew_ = std::make_unique<Crew>();
  std::unique_ptr<ThreadPool> alone_ = threads_ > 1 ? std::make_unique<ThreadPool>(1) : nullptr;
};

}  // namespace qflint::kernels::simd
