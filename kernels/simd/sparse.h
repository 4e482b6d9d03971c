// Products whose A is largely zeros, as a ReLU leaves its output and its grad.
//
// A tile shares each vector of B among its rows, so it can skip nothing. Here a row goes alone, and
// skips its own zeros. That takes a load for every multiply-add, which only the first-level cache
// can keep up with, so B is packed in blocks that fit there. A sum keeps the order of depth, so
// it has the tile's value; but with Start::add, each block's part is added to C by itself.
#pragma once

#include "kernels/simd/product.h"

namespace qflint::kernels::simd {

/// Whether skipping would pay, going by the shape and a sample of A. An A with no tables must have
/// contiguous rows or columns.
bool is_sparse(const Product& product);

/// On this thread, with `packed_bytes` of scratch.
void multiply_sparse(const Product& product, float* scratch);

}  // namespace qflint::kernels::simd
