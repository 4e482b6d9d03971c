// Matmuls with only a few columns, such as those of a critic's last layer. A tile would leave most
// of each vector empty, so here the vectors run along A instead.
#pragma once

#include "kernels/simd/matmul.h"

namespace qflint::kernels::simd {

/// Whether this method suits. It assumes that an A without tables has contiguous rows or columns.
inline bool is_thin(const Matmul& m) {
  const bool plain = m.a_depth.table == nullptr && m.c_rows.table == nullptr &&
                     (m.start == Matmul::Start::zero || m.start == Matmul::Start::bias);
  return plain && m.columns <= 4 && (m.a_depth.stride == 1 ? m.depth : m.rows) >= 16 &&
         m.depth < packed_floats / 2;
}

void multiply_thin(const Matmul& matmul, float* scratch);

}  // namespace qflint::kernels::simd
