// Kernels whose traffic is known, to check the count. Each has one warp, and `data` is 4 KB.
#pragma once

namespace simt {

/// Each lane reads one float of shared memory, or one quad, `stride` of them from its neighbour's.
void read_shared_floats(float* data, int stride);
void read_shared_quads(float* data, int stride);

void read_global_floats(float* data, int stride);

}  // namespace simt
