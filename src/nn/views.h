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

  /// Optional: where the backward pass puts the gradient of `grad_count` columns from `grad_begin`
  /// on. It is taken back through `activation`, which is what made them.
  kernels::Matrix grad = {};
  int grad_begin = 0;
  int grad_count = 0;
  Activation activation = Activation::identity;
};

/// By the names of the inputs. A pass ignores those that its network does not have.
using InputViews = std::map<std::string, InputView>;

/// Where a pass puts an output, and finds its gradient. It takes memory for any that is left out.
/// If the output's layer ends in a fused activation, the gradient is dL/dz, from before that.
struct OutputView {
  kernels::Matrix values = {};
  kernels::Matrix grad = {};
};

/// How the rows of a batch follow each other in time: they are [sequences][steps]. The states are a
/// whole network's. By default each row is by itself, and starts from zeros.
struct Unrolling {
  int steps = 1;
  kernels::Memory memory = {};
};

}  // namespace qflint
