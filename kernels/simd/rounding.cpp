#include "kernels/simd/rounding.h"

#include <fmt/core.h>

#include "kernels/simd/amx_matmul.h"
#include "kernels/simd/bf16.h"
#include "kernels/simd/instruction_set.h"

namespace qflint::kernels::simd {

Bf16Choice choose_bf16(Amx amx, bool has_vectors, bool is_intel) {
  if (is_usable(amx)) return {Bf16Unit::tiles, fmt::format("bf16 on {}", describe(amx))};
  if (!has_vectors) return {Bf16Unit::none, ""};
  if (!is_intel) return {Bf16Unit::vectors, "bf16"};
  return {Bf16Unit::none, fmt::format("{}, and without it bf16 is slower", describe(amx))};
}

Rounding open_bf16(int threads) {
  const Amx amx = request_amx(has_avx512());
  const auto [unit, words] =
      choose_bf16(amx, has_vector_bf16(), processor().is_intel && !is_bf16_forced());
  Rounding rounding = {{}, words};
  for (int thread = 0; thread < threads && unit != Bf16Unit::none; ++thread)
    rounding.matmuls.push_back(unit == Bf16Unit::tiles ? make_amx_matmul(amx) : make_vector_bf16());
  return rounding;
}

}  // namespace qflint::kernels::simd
