// The CPU properties by which kernels are selected. They come from the processor's model and never
// from a timing, so runs on one machine always take the same code paths.
#pragma once

#include <cstddef>

namespace qflint::kernels {

struct Processor {
  bool is_intel = false;
  bool has_amx = false;  ///< With both the bf16 and the int8 instructions.
  std::size_t first_level_cache = 0;
};

const Processor& processor();

/// Whether the tiles of Intel's Advanced Matrix Extensions are used.
enum class Amx {
  absent,
  off,       ///< Disabled by QFLINT_AMX=off.
  refused,   ///< The operating system refused permission.
  hardware,  ///< The operating system has granted permission to the whole process.
  model,     ///< Emulated in software, by QFLINT_AMX=model. It is slow, and only for tests.
};

constexpr bool is_usable(Amx amx) { return amx == Amx::hardware || amx == Amx::model; }

/// This may make a system call, so call it only when opening a device or loading a policy.
/// `with_avx512` is whether AVX-512 is in use: a user who limits the kernels to an older
/// instruction set does not want AMX either.
Amx request_amx(bool with_avx512);

/// A clause for the user: "the system refused the use of AMX".
const char* describe(Amx amx);

}  // namespace qflint::kernels
