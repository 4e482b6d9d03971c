#include <fmt/core.h>

#include <string>
#include <vector>

#include "core/require.h"
#include "core/text.h"
#include "kernels/simd/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/instruction_set.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

std::int64_t target() { return HWY_TARGET; }

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE

#if HWY_ONCE
namespace qflint::kernels::simd {
namespace {

HWY_EXPORT(target);

/// A better target has a lower bit.
const char* name_of(std::int64_t bit) { return bit <= HWY_AVX3 ? "AVX-512" : hwy::TargetName(bit); }

}  // namespace

const char* instruction_set() { return name_of(HWY_DYNAMIC_DISPATCH(target)()); }

bool has_avx512() { return HWY_DYNAMIC_DISPATCH(target)() <= HWY_AVX3; }

void choose_instruction_set(std::string_view name) {
  std::string choices;
  for (const std::int64_t bit : hwy::SupportedAndGeneratedTargets()) {
    if (fold(name) == fold(name_of(bit))) return hwy::DisableTargets(bit - 1);
    choices += fmt::format("{}{}", choices.empty() ? "" : ", ", name_of(bit));
  }
  refuse("the instruction set '{}' is not one of this processor's: {}", name, choices);
}

}  // namespace qflint::kernels::simd
#endif
