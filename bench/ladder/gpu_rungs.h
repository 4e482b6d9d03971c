#pragma once

#include <cuda_runtime.h>

#include <vector>

namespace qflint::ladder {

/// c = a b, all row by row in device memory. Each size is a multiple of 64.
struct GpuOperands {
  int rows, depth, columns;
  float* a;
  float* b;
  float* c;
};

struct GpuRung {
  const char* name;
  void (*launch)(const GpuOperands& operands, cudaStream_t stream);
};

/// All but the last, which is the engine's own dense layer.
std::vector<GpuRung> gpu_rungs();

}  // namespace qflint::ladder
