// The matmul of matmul.h with its operands rounded to bf16, in vector registers. Two such values
// share a 32-bit lane, and one instruction adds both of their products to an fp32 sum. So a pair
// takes a float's place in the usual tile, and the depth is halved.
#pragma once

#include <memory>

#include "kernels/simd/methods.h"

namespace qflint::kernels::simd {

/// A is paired in blocks of `bf16_rows` x `bf16_pairs`. A transposed B is paired in a spare buffer
/// of `bf16_spare_floats`, and transposed from there.
inline constexpr int bf16_rows = 96;
inline constexpr int bf16_pairs = 512;
inline constexpr int bf16_spare_floats = 16 * (bf16_pairs + 16);

/// Whether the instruction set in use has the instruction: AVX-512's VDPBF16PS, or NEON's BFDOT.
/// AVX2 emulates it if the environment variable QFLINT_EMULATE_BF16 is set.
bool has_vector_bf16();

std::unique_ptr<RoundedMatmul> make_vector_bf16();

}  // namespace qflint::kernels::simd
