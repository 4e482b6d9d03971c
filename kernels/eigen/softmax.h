#pragma once

#include <cmath>

#include "kernels/eigen/maps.h"
#include "kernels/ops/expected_values.h"

namespace qflint::kernels::eigen {

/// Returns an Eigen expression. The highest logit is subtracted first, so that none overflows.
inline auto log_softmax(const float* logits, int count) {
  const auto shifted = array(logits, count) - array(logits, count).maxCoeff();
  return shifted - std::log(shifted.exp().sum());
}

inline auto atom_values(const Atoms& atoms) {
  return Eigen::ArrayXf::LinSpaced(atoms.count, atoms.low, atoms.high);
}

}  // namespace qflint::kernels::eigen
