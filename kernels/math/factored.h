#pragma once

#include <cstddef>

#include "kernels/math/host_device.h"
#include "kernels/ops/factored.h"

namespace qflint::kernels {

/// Splits a flat index into [row][column][atom].
struct AtomPlace {
  QFLINT_HOST_DEVICE AtomPlace(std::ptrdiff_t element, int columns, int atoms)
      : row(element / atoms / columns),
        column(static_cast<int>(element / atoms - row * columns)),
        atom(static_cast<int>(element % atoms)) {}

  std::ptrdiff_t row;
  int column;
  int atom;
};

/// One element of q.
QFLINT_HOST_DEVICE float factored_value(const FactoredForward& op, const AtomPlace& at) {
  const Factors& factors = op.factors;
  const std::ptrdiff_t atoms = op.atoms;
  const float* heads = op.heads + at.row * factors.inputs() * atoms + at.atom;
  if (at.column < factors.leading) return heads[at.column * atoms];
  int action = at.column - factors.leading;
  int head = factors.inputs();
  float sum = 0;
  for (int k = factors.count - 1; k >= 0; --k) {
    head -= factors.sizes[k];
    sum += heads[(head + action % factors.sizes[k]) * atoms];
    action /= factors.sizes[k];
  }
  return sum / static_cast<float>(factors.count);
}

/// One element of heads_grad. Seen from factor k, the actions are an array of
/// [earlier factors][sizes[k]][later factors].
QFLINT_HOST_DEVICE float factored_grad(const FactoredBackward& op, const AtomPlace& at) {
  const Factors& factors = op.factors;
  const std::ptrdiff_t atoms = op.atoms;
  const float* q_grad = op.q_grad + at.row * factors.outputs() * atoms + at.atom;
  if (at.column < factors.leading) return q_grad[at.column * atoms];
  const int actions = factors.outputs() - factors.leading;
  int choice = at.column - factors.leading;
  int period = actions;
  int k = 0;
  for (; choice >= factors.sizes[k]; ++k) {
    choice -= factors.sizes[k];
    period /= factors.sizes[k];
  }
  const int later = period / factors.sizes[k];
  float sum = 0;
  for (int first = choice * later; first < actions; first += period) {
    for (int action = first; action < first + later; ++action) {
      sum += q_grad[(factors.leading + action) * atoms];
    }
  }
  return sum / static_cast<float>(factors.count);
}

}  // namespace qflint::kernels
