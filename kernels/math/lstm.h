// One unit of an LSTM at one step. `gates` points at its i; f, g and o follow, `units` apart.
#pragma once

#include <cmath>
#include <cstddef>

#include "kernels/math/host_device.h"

namespace qflint::kernels {

QFLINT_HOST_DEVICE float sigmoid(float z) { return 1 / (1 + expf(-z)); }

/// Turns z into the gates, writes c_t and returns h_t.
QFLINT_HOST_DEVICE float lstm_unit_forward(float* gates, std::ptrdiff_t units, float previous_cell,
                                           float& cell) {
  const float i = gates[0] = sigmoid(gates[0]);
  const float f = gates[units] = sigmoid(gates[units]);
  const float g = gates[2 * units] = tanhf(gates[2 * units]);
  const float o = gates[3 * units] = sigmoid(gates[3 * units]);
  cell = f * previous_cell + i * g;
  return o * tanhf(cell);
}

/// Turns the gates into dz. `carry` comes in as f dc of the next step, and leaves as this step's.
QFLINT_HOST_DEVICE void lstm_unit_backward(float* gates, std::ptrdiff_t units, float previous_cell,
                                           float cell, float dh, float& carry) {
  const float i = gates[0];
  const float f = gates[units];
  const float g = gates[2 * units];
  const float o = gates[3 * units];
  const float squashed = tanhf(cell);
  const float dc = dh * o * (1 - squashed * squashed) + carry;
  gates[0] = dc * g * i * (1 - i);
  gates[units] = dc * previous_cell * f * (1 - f);
  gates[2 * units] = dc * i * (1 - g * g);
  gates[3 * units] = dh * squashed * o * (1 - o);
  carry = f * dc;
}

}  // namespace qflint::kernels
