#include <cstring>

#include "core/ranks.h"
#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const AllReduce& op) {
  if (op.output != op.input) std::memcpy(op.output, op.input, op.size * sizeof(float));
  if (op.ranks != nullptr) op.ranks->average("gradients", {op.output, op.size});
}

void run(const AllGather& op) {
  if (op.ranks == nullptr) {
    std::memmove(op.output, op.input, op.bytes);
    return;
  }
  op.ranks->gather(op.purpose, {static_cast<const std::byte*>(op.input), op.bytes},
                   {static_cast<std::byte*>(op.output), op.ranks->size() * op.bytes});
}

}  // namespace qflint::kernels::eigen
