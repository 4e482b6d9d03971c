// One unit of a recurrent layer at one step. `z` points at its first pre-activation, and the rest
// follow, `units` apart. `memory` is an LSTM's c, or a GRU's h.
#pragma once

#include <cmath>
#include <cstddef>

#include "kernels/math/host_device.h"
#include "qflint/settings.hpp"

namespace qflint::kernels {

QFLINT_HOST_DEVICE float sigmoid(float z) { return 1 / (1 + expf(-z)); }

/// Overwrites z with the gates, updates `memory`, and returns h.
QFLINT_HOST_DEVICE float unit_forward(RecurrentCell cell, float* z, std::ptrdiff_t units,
                                      float& memory) {
  if (cell == RecurrentCell::gru) {
    const float r = z[0] = sigmoid(z[0] + z[3 * units]);
    const float u = z[units] = sigmoid(z[units] + z[4 * units]);
    const float n = z[2 * units] = tanhf(z[2 * units] + r * z[5 * units]);
    memory = n + u * (memory - n);
    return memory;
  }
  const float i = z[0] = sigmoid(z[0]);
  const float f = z[units] = sigmoid(z[units]);
  const float g = z[2 * units] = tanhf(z[2 * units]);
  const float o = z[3 * units] = sigmoid(z[3 * units]);
  memory = f * memory + i * g;
  return o * tanhf(memory);
}

/// Overwrites the gates with dz. `carry` holds the next step's on entry, and this step's on return.
QFLINT_HOST_DEVICE void unit_backward(RecurrentCell cell, float* z, std::ptrdiff_t units,
                                      float previous, float dh, float& carry) {
  if (cell == RecurrentCell::gru) {
    const float r = z[0];
    const float u = z[units];
    const float n = z[2 * units];
    dh += carry;
    const float dn = z[2 * units] = dh * (1 - u) * (1 - n * n);
    z[0] = z[3 * units] = dn * z[5 * units] * r * (1 - r);
    z[units] = z[4 * units] = dh * (previous - n) * u * (1 - u);
    z[5 * units] = r * dn;
    carry = u * dh;
    return;
  }
  const float i = z[0];
  const float f = z[units];
  const float g = z[2 * units];
  const float o = z[3 * units];
  const float squashed = tanhf(f * previous + i * g);
  const float dc = dh * o * (1 - squashed * squashed) + carry;
  z[0] = dc * g * i * (1 - i);
  z[units] = dc * previous * f * (1 - f);
  z[2 * units] = dc * i * (1 - g * g);
  z[3 * units] = dh * squashed * o * (1 - o);
  carry = f * dc;
}

}  // namespace qflint::kernels
