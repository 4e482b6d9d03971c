// What the CPU's kernels choose by. It follows from the processor's model, and never from a timing,
// so a run on one machine always takes the same paths.
#pragma once

#include <cstddef>

namespace qflint::kernels {

struct Processor {
  bool is_intel = false;
  bool has_amx = false;  ///< With its instructions for both bf16 and int8.
  std::size_t first_level_cache = 0;
};

const Processor& processor();

/// Whether the tiles of Intel's Advanced Matrix Extensions are used.
enum class Amx {
  absent,
  off,       ///< By QFLINT_AMX=off.
  refused,   ///< By the system.
  hardware,  ///< The system has given the whole process its permission.
  model,     ///< In software, by QFLINT_AMX=model. It is slow, and only for tests.
};

constexpr bool is_usable(Amx amx) { return amx == Amx::hardware || amx == Amx::model; }

/// This may make a system call, so it is for when a device is opened or a policy is loaded.
/// `with_avx512` is whether that is in use: whoever holds the kernels to an older instruction set
/// does not mean a newer one to be used.
Amx request_amx(bool with_avx512);

/// A clause for the user: "the system refused the use of AMX".
const char* describe(Amx amx);

}  // namespace qflint::kernels
