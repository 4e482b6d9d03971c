#include "kernels/simd/thread_pool.h"

#include <hwy/cache_control.h>

#include <chrono>
#include <tuple>

#include "core/require.h"
#include "kernels/flush_denormals.h"

namespace qflint::kernels::simd {

ThreadPool::ThreadPool(int threads) : threads_(threads == 0 ? os::usable_cores() : threads) {
  try {
    for (int thread = 1; thread < threads_; ++thread)
      crew_->workers.emplace_back([this, thread] { serve(thread); });
  } catch (const std::system_error& error) {
    stop();
    fail("cannot start {} threads: {}", threads_, error.what());
  }
}

ThreadPool::~ThreadPool() {
  if (threads_ > 1 && process_.is_forked()) {
    std::ignore = crew_.release();
  } else {
    stop();
  }
}

void ThreadPool::stop() {
  stopping_ = true;
  wake_sleepers();
  for (std::thread& worker : crew_->workers) worker.join();
}

/// Waking a sleeping thread takes tens of microseconds, so a thread first polls for about as long
/// as the gaps in a learn step. After the first microseconds it yields as it polls, in case the
/// thread that it waits for needs this core.
template <class Ready>
void ThreadPool::await(const Ready& ready) {
  const auto start = std::chrono::steady_clock::now();
  const auto within = [&](int microseconds) {
    return std::chrono::steady_clock::now() - start < std::chrono::microseconds(microseconds);
  };
  while (!ready() && within(10)) hwy::Pause();
  while (!ready() && within(500)) std::this_thread::yield();
  if (ready()) return;
  std::unique_lock lock(crew_->mutex);
  ++sleepers_;
  crew_->changed.wait(lock, ready);
  --sleepers_;
}

void ThreadPool::wake_sleepers() {
  if (sleepers_ == 0 || process_.is_forked()) return;
  {
    const std::lock_guard lock(crew_->mutex);
  }  // Taking the lock ensures that each sleeper is either waiting or will see the change.
  crew_->changed.notify_all();
}

void ThreadPool::share(int tasks, const void* work, Call call) {
  work_ = work;
  call_ = call;
  tasks_ = tasks;
  unfinished_ = tasks;
  unclaimed_ = tasks;
  wake_sleepers();
  take_tasks(0);
  await([this] { return unfinished_ == 0; });
}

void ThreadPool::take_tasks(int thread) {
  for (int left = unclaimed_; left > 0; left = unclaimed_) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    call_(work_, tasks_ - left, thread);
    if (--unfinished_ == 0 && thread != 0) wake_sleepers();
  }
}

void ThreadPool::serve(int thread) {
  const FlushDenormals flush;
  while (!stopping_) {
    await([this] { return unclaimed_ > 0 || stopping_; });
    take_tasks(thread);
  }
}

}  // namespace qflint::kernels::simd
