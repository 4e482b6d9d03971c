#pragma once

#include <algorithm>

#include "nn/layers/kind.h"

namespace qflint::layers {

static_assert(max_action_factors == kernels::max_factors);

/// The input is a head for each factor of a discrete action. An action picks one entry from each
/// head, and its output is the mean of those entries.
struct Factored : Kind {
  std::vector<int> sizes = {};
  int leading = 0;
  int atoms = 1;
  kernels::Factors factors = {};

  [[nodiscard]] const char* kind() const { return "factored"; }

  void declare(Settings& list) {
    list.add("sizes", sizes, {1, max_action_count}, max_action_factors, "Factor sizes.");
    list.add("leading", leading, {0, 1}, "Values that pass through first: a dueling head's V.");
    declare_atoms(list, atoms);
  }

  ValueShape fit(Shapes inputs) {
    double actions = 1;
    for (const int size : sizes) actions *= size;
    require(!sizes.empty() && actions <= max_action_count,
            "it needs factors that make up to {} actions", max_action_count);
    factors = {static_cast<int>(sizes.size()), {}, leading};
    std::ranges::copy(sizes, factors.sizes);
    require(!inputs[0].image && inputs[0].size() == factors.inputs() * atoms,
            "its heads are {} values", factors.inputs() * atoms);
    return {.width = factors.outputs() * atoms};
  }

  void forward(const Call& call) const {
    call.run(kernels::FactoredForward{factors, call.rows, call.input().floats(),
                                      call.output.floats(), atoms});
  }

  void backward(const Call& call) const {
    call.run(kernels::FactoredBackward{factors, call.rows, call.output.grad.data,
                                       call.input().grad.data, atoms});
  }
};

}  // namespace qflint::layers
