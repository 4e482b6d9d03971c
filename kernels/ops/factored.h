// The factored head (Narasimhan, Kulkarni and Barzilay, 2015). An action is one choice from each of
// K factors, such as a verb and an object, and the last factor varies fastest. A row of `heads` is
// the values of the first factor's choices, then the second's, and so on.
//
//   forward    Q_a = mean_k head_k(a_k)
//   backward   dhead_k(j) = the sum of dQ_a / K over the actions with a_k = j
//
// In a distributional head each of those values is a vector of `atoms`, combined elementwise.
#pragma once

#include "kernels/math/host_device.h"

namespace qflint::kernels {

inline constexpr int max_factors = 16;

struct Factors {
  int count;
  int sizes[max_factors];
  int leading = 0;  ///< Columns at the start of each row that pass through: a dueling head's V.

  /// The number of columns in the head's input, and in its output.
  [[nodiscard]] QFLINT_HOST_DEVICE int inputs() const {
    int sum = 0;
    for (int k = 0; k < count; ++k) sum += sizes[k];
    return leading + sum;
  }
  [[nodiscard]] QFLINT_HOST_DEVICE int outputs() const {
    int product = 1;
    for (int k = 0; k < count; ++k) product *= sizes[k];
    return leading + product;
  }
};

struct FactoredForward {
  static constexpr const char* name = "factored_forward";

  Factors factors;
  int rows;
  const float* heads;  ///< [rows][factors.inputs()]
  float* q;            ///< [rows][factors.outputs()]
  int atoms = 1;
};

struct FactoredBackward {
  static constexpr const char* name = "factored_backward";

  Factors factors;
  int rows;
  const float* q_grad;  ///< [rows][factors.outputs()]
  float* heads_grad;    ///< [rows][factors.inputs()]
  int atoms = 1;
};

}  // namespace qflint::kernels
