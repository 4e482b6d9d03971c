#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace qflint::kernels {

/// While it lives, this thread treats denormal floats as 0: they can cost a hundred cycles each.
/// The caller's floating-point mode comes back afterwards.
class FlushDenormals {
 public:
  FlushDenormals() { set_mode(saved_ | flush); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { set_mode(saved_); }

 private:
#if defined(__x86_64__) || defined(_M_X64)
  static constexpr std::uint64_t flush = 0x8040;  // MXCSR: flush to zero, denormals are zero.
  static std::uint64_t mode() { return _mm_getcsr(); }
  static void set_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t flush = 1 << 24;  // FPCR: flush to zero.
  static std::uint64_t mode() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
  static constexpr std::uint64_t flush = 0;
  static std::uint64_t mode() { return 0; }
  static void set_mode(std::uint64_t /*mode*/) {}
#endif

  std::uint64_t saved_ = mode();
};

}  // namespace qflint::kernels
