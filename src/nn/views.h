#pragma once

#include <map>
#include <string>

#include "kernels/ops/matrix.h"
#include "kernels/ops/recurrent.h"
#include "qflint/settings.hpp"

namespace qflint {

/// Where a pass finds one of its inputs, in device memory. Floats may be some columns of a wider
/// matrix, so that one network can read what another has written.
struct InputView {
  void* data = nullptr;
  int stride = 0;  ///< From row to row, in elements.

  /// Optional: where the backward pass writes the grad of `grad_count` columns from `grad_begin`
  /// on. It is backpropagated through `activation`, the function that produced those columns.
  kernels::Matrix grad = {};
  int grad_begin = 0;
  int grad_count = 0;
  Activation activation = Activation::identity;
};

/// Keyed by input name. A pass ignores those that its network does not have.
using InputViews = std::map<std::string, InputView>;

/// Where a pass writes an output and reads its grad. The pass allocates whichever is left out. If
/// the output's layer ends in a fused activation, the grad is the pre-activation dL/dz.
struct OutputView {
  kernels::Matrix values = {};
  kernels::Matrix grad = {};
};

/// How a batch unrolls in time: its rows are [sequences][steps]. `memory` holds the whole network's
/// hidden states. By default each row is its own sequence, and starts from zeros.
struct Unrolling {
  int steps = 1;
  kernels::Memory memory = {};
};

}  // namespace qflint
