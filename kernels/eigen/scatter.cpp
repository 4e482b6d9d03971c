#include <cstring>

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const Scatter& op) {
  for (const Write& write : std::span(op.writes, op.count)) {
    std::memcpy(write.destination, op.payload + write.offset, write.bytes);
  }
}

}  // namespace qflint::kernels::eigen
