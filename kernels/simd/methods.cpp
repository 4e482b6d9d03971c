#include "kernels/simd/methods.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/simd/sparse.h"
#include "kernels/simd/thin.h"

namespace qflint::kernels::simd {

bool is_bf16_forced() {
  const char* variable = std::getenv("QFLINT_EMULATE_BF16");
  return variable != nullptr && *variable != 0;
}

Method choose_method(const Cores& cores, const Matmul& matmul) {
  if (is_thin(matmul)) return Method::thin;
  Method best = Method::tile;
  double least = 1;
  const auto consider = [&](Method method, double cost) {
    if (cost >= least) return;
    best = method;
    least = cost;
  };
  consider(Method::sparse_a, sparse_a_cost(matmul));
  consider(Method::sparse_b, sparse_b_cost(matmul));
  if (cores.rounded() != nullptr) consider(Method::rounded, cores.rounded()->cost(matmul));
  return best;
}

void multiply(const Cores& cores, int thread, Method method, const Matmul& matmul, float* scratch) {
  switch (method) {
    case Method::tile: return multiply(matmul, scratch);
    case Method::thin: return multiply_thin(matmul, scratch);
    case Method::sparse_a: return multiply_sparse_a(matmul, scratch);
    case Method::sparse_b: return multiply_sparse_b(matmul, scratch);
    case Method::rounded: return cores.rounded(thread)->multiply(matmul, scratch);
  }
}

void multiply(const Cores& cores, const Matmul& m) {
  const Method method = choose_method(cores, m);
  const int threads = cores.tasks_for(1.0 * m.rows * m.columns * m.depth);
  if (threads == 1) return multiply(cores, 0, method, m, reinterpret_cast<float*>(cores.workspace));

  // Threads that share columns each pack them, so the longer side is the one to split.
  const bool by_rows = m.rows > m.columns || method == Method::thin;
  const int length = by_rows ? m.rows : m.columns;
  const int unit = by_rows ? 16 : 64;
  const int share = ((length - 1) / threads / unit + 1) * unit;
  cores.pool.run((length - 1) / share + 1, [&](int task, int thread) {
    const int first = task * share;
    const int count = std::min(share, length - first);
    multiply(cores, thread, method,
             by_rows ? part_of(m, first, count, 0, m.columns) : part_of(m, 0, m.rows, first, count),
             reinterpret_cast<float*>(cores.scratch(thread, method_bytes)));
  });
}

}  // namespace qflint::kernels::simd
