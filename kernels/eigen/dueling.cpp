#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {

void run(const DuelingForward& op) {
  const int size = op.actions * op.atoms;
  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    const float* value = op.streams + row * (op.atoms + size);
    const float* advantages = value + op.atoms;
    float* q = op.q + row * size;
    if (op.atoms == 1) {
      array(q, size) = *value + (array(advantages, size) - array(advantages, size).mean());
      continue;
    }
    const auto of = [&](auto* all, std::ptrdiff_t a) {
      return array(all + a * op.atoms, op.atoms);
    };
    auto shift = of(q, 0);  // Scratch space in action 0's output, which is written last.
    shift = 0;
    for (int a = 0; a < op.actions; ++a) shift += of(advantages, a);
    shift = of(value, 0) - shift / static_cast<float>(op.actions);
    for (int a = op.actions - 1; a >= 0; --a) of(q, a) = of(advantages, a) + shift;
  }
}

void run(const DuelingBackward& op) {
  const int size = op.actions * op.atoms;
  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    const float* q_grad = op.q_grad + row * size;
    float* grad = op.streams_grad + row * (op.atoms + size);
    if (op.atoms == 1) {
      *grad = array(q_grad, size).sum();
      array(grad + 1, size) = array(q_grad, size) - array(q_grad, size).mean();
      continue;
    }
    const auto of = [&](auto* all, std::ptrdiff_t a) {
      return array(all + a * op.atoms, op.atoms);
    };
    auto sum = of(grad, 0);
    sum = 0;
    for (int a = 0; a < op.actions; ++a) sum += of(q_grad, a);
    const float share = 1 / static_cast<float>(op.actions);
    for (int a = 0; a < op.actions; ++a) of(grad, 1 + a) = of(q_grad, a) - sum * share;
  }
}

}  // namespace qflint::kernels::eigen
