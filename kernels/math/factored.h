#pragma once

#include "kernels/math/host_device.h"
#include "kernels/ops/factored.h"

namespace qflint::kernels {

/// One column of q, from its row of heads.
QFLINT_HOST_DEVICE float factored_value(const Factors& factors, const float* heads, int column) {
  if (column < factors.leading) return heads[column];
  int action = column - factors.leading;
  const float* head = heads + factors.inputs();
  float sum = 0;
  for (int k = factors.count - 1; k >= 0; --k) {
    head -= factors.sizes[k];
    sum += head[action % factors.sizes[k]];
    action /= factors.sizes[k];
  }
  return sum / static_cast<float>(factors.count);
}

/// One column of heads_grad, from its row of q_grad. Seen from factor k, the actions are an array
/// of [earlier factors][sizes[k]][later factors].
QFLINT_HOST_DEVICE float factored_grad(const Factors& factors, const float* q_grad, int column) {
  if (column < factors.leading) return q_grad[column];
  const int actions = factors.outputs() - factors.leading;
  int choice = column - factors.leading;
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
      sum += q_grad[factors.leading + action];
    }
  }
  return sum / static_cast<float>(factors.count);
}

}  // namespace qflint::kernels
