// Which of its ways to multiply in bf16 a processor should use, if any.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/processor.h"
#include "kernels/simd/methods.h"

namespace qflint::kernels::simd {

enum class Bf16Unit { none, vectors, tiles };

struct Bf16Choice {
  Bf16Unit unit;
  std::string words;  ///< The unit's name, or any reason why a unit that exists is not used.
};

/// `has_vectors` is has_vector_bf16() of bf16.h. On Intel's cores that instruction has half the
/// throughput of fp32.
Bf16Choice choose_bf16(Amx amx, bool has_vectors, bool is_intel);

struct Rounding {
  std::vector<std::unique_ptr<RoundedMatmul>> matmuls;  ///< One for each thread, or none.
  std::string words;
};

/// Makes the bf16 matmuls that suit this processor and the instruction set in use.
Rounding open_bf16(int threads);

}  // namespace qflint::kernels::simd
