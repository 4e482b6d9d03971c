#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const SampleUniform& op) {
  for (int i = 0; i < op.count; ++i) {
    const RandomBits bits = random_bits(op.draw, Stream::sampling, i);
    op.slots[i] = op.usable[uniform_index(bits, *op.usable_count)];
  }
}

}  // namespace qflint::kernels::eigen
