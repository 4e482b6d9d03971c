#include "simt/planted_traffic.h"

#include "kernels/cuda/threads.h"

namespace simt {

using qflint::kernels::cuda::Quad;
using qflint::kernels::cuda::quads;

void read_shared_floats(float* data, int stride) {
  data[threadIdx.x] = dynamic_shared<float>()[threadIdx.x * stride];
}

void read_shared_quads(float* data, int stride) {
  quads(data)[threadIdx.x] = dynamic_shared<Quad>()[threadIdx.x * stride];
}

void read_global_floats(float* data, int stride) {
  data[1023 - threadIdx.x] = data[threadIdx.x * stride];
}

}  // namespace simt
