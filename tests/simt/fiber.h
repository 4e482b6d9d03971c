#pragma once

#include <sys/mman.h>

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <new>

#include "simt/sanitizers.h"

namespace simt {

/// A stack that calls `body` each time it is resumed after the last call returned. It lives for as
/// long as the process. To TSan it is a thread, and a switch orders nothing.
class Fiber {
 public:
  /// Stacks start `stagger` bytes from a page's end, lest they all compete for the same cache sets.
  Fiber(void (*body)(), std::size_t stagger) : body_(body) {
    stack_ = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack_ == MAP_FAILED || mprotect(stack_, 1, PROT_NONE) != 0) throw std::bad_alloc();
    const std::size_t size = stack_bytes - stagger;
    other_ = boost::context::detail::make_fcontext(static_cast<char*>(stack_) + size, size, start);
  }

  void resume() {
#ifdef SIMT_TSAN
    caller_ = __tsan_get_current_fiber();
#endif
    jump(identity_, stack_, stack_bytes);
  }

  /// From inside: back to whoever resumed it.
  void suspend() { jump(caller_, caller_stack_, caller_stack_bytes_); }

 private:
  static constexpr std::size_t stack_bytes = std::size_t{128} << 10;

  static void start(boost::context::detail::transfer_t from) {
    auto& fiber = *static_cast<Fiber*>(from.data);
    fiber.arrive(from, nullptr);
    for (;;) {
      fiber.body_();
      fiber.suspend();
    }
  }

  void jump([[maybe_unused]] void* identity, [[maybe_unused]] const void* stack,
            [[maybe_unused]] std::size_t bytes) {
    void* fake_stack = nullptr;
#ifdef SIMT_ASAN
    __sanitizer_start_switch_fiber(&fake_stack, stack, bytes);
#endif
#ifdef SIMT_TSAN
    __tsan_switch_to_fiber(identity, __tsan_switch_to_fiber_no_sync);
#endif
    const auto from = boost::context::detail::jump_fcontext(other_, this);
    arrive(from, fake_stack);
  }

  void arrive(boost::context::detail::transfer_t from, [[maybe_unused]] void* fake_stack) {
    other_ = from.fctx;
#ifdef SIMT_ASAN
    __sanitizer_finish_switch_fiber(fake_stack, &caller_stack_, &caller_stack_bytes_);
#endif
  }

  void (*body_)();
  void* stack_ = nullptr;
  boost::context::detail::fcontext_t other_ = nullptr;  // Whichever side is not running.
  const void* caller_stack_ = nullptr;
  std::size_t caller_stack_bytes_ = 0;
  void* caller_ = nullptr;
#ifdef SIMT_TSAN
  void* identity_ = __tsan_create_fiber(0);
#else
  void* identity_ = nullptr;
#endif
};

}  // namespace simt
