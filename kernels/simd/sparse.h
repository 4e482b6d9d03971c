// Matmuls with an operand that is largely zeros, such as a ReLU's output or its grad.
//
// The dense tile shares each vector of B among its rows, so it can skip nothing. Here a row of A
// goes alone, or with one other, and skips its own zeros. That takes up to a load for every
// multiply-add, which only the first-level cache can keep up with, so B is packed in blocks that
// fit there. A sum keeps the order of depth, so it has the tile's value, unless B is not finite or
// the sum underflows to -0. But with Start::add, each block's part is added to C by itself.
#pragma once

#include "kernels/simd/matmul.h"

namespace qflint::kernels::simd {

/// The cost of skipping A's zeros, as in methods.h, which may be `impossible_cost`. An A with no
/// tables must have contiguous rows or columns.
double sparse_a_cost(const Matmul& matmul);
/// Runs on this thread, with `packed_bytes` of scratch.
void multiply_sparse_a(const Matmul& matmul, float* scratch);

/// In dW = x^T grad, B often has more zeros than A, or A more rows than B has columns. B's zeros
/// are then skipped, by computing C^T = B^T A^T a block of this many floats at a time.
inline constexpr int sparse_b_floats = 128 * 256;
/// An A that is read through tables may be split only at a multiple of this many rows.
inline constexpr int sparse_b_unit = 64;

double sparse_b_cost(const Matmul& matmul);
/// Runs on this thread, with `method_bytes` of scratch.
void multiply_sparse_b(const Matmul& matmul, float* scratch);

}  // namespace qflint::kernels::simd
