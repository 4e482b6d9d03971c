#include "kernels/processor.h"

#include <cstdlib>
#include <string_view>

#include "core/require.h"
#include "os/machine.h"

#if defined(__x86_64__) && defined(__GNUC__)
#include <cpuid.h>
#endif

namespace qflint::kernels {
namespace {

Processor identify() {
  Processor found = {.first_level_cache = os::first_level_cache_bytes()};
#if defined(__x86_64__) && defined(__GNUC__)
  found.is_intel = __builtin_cpu_is("intel") != 0;
  constexpr unsigned amx_bits = 1U << 22 | 1U << 24 | 1U << 25;  // BF16, TILE and INT8.
  unsigned unused = 0;
  unsigned features = 0;
  found.has_amx = __get_cpuid_count(7, 0, &unused, &unused, &unused, &features) != 0 &&
                  (features & amx_bits) == amx_bits;
#endif
  return found;
}

}  // namespace

const Processor& processor() {
  static const Processor known = identify();
  return known;
}

Amx request_amx(bool with_avx512) {
  const char* variable = std::getenv("QFLINT_AMX");
  const std::string_view wish = variable != nullptr ? variable : "";
  require(wish.empty() || wish == "off" || wish == "model",
          "QFLINT_AMX must be off, model or empty, not '{:.80}'", wish);
  if (wish == "model") return Amx::model;
  if (!processor().has_amx || !with_avx512) return Amx::absent;
  if (wish == "off") return Amx::off;
  return os::permit_amx() ? Amx::hardware : Amx::refused;
}

const char* describe(Amx amx) {
  switch (amx) {
    case Amx::absent: return "the processor has no AMX";
    case Amx::off: return "QFLINT_AMX is off";
    case Amx::refused: return "the system refused the use of AMX";
    case Amx::hardware: return "AMX";
    case Amx::model: return "a software model of AMX";
  }
  return "";
}

}  // namespace qflint::kernels
