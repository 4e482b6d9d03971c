// Formulas in this folder compile for the host and for the GPU, so every device runs the same ones.
#pragma once

#ifdef __CUDACC__
#define QFLINT_HOST_DEVICE __host__ __device__ inline
#else
#define QFLINT_HOST_DEVICE inline
#endif
