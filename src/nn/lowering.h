// Lowers a graph to the calls that run it, and allocates the memory that they use.
//
//   - An activation is fused into the layer before it, and consecutive dense layers are one call.
//   - A concatenation of columns that are already adjacent in memory needs no call.
//   - Only grads that lead to a parameter, or that the caller wants, are computed. A dense layer
//     after a concatenation computes just the columns that are needed, such as a critic's action.
//   - Where a value is read twice, the second grad is added to the first.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/buffer.h"
#include "nn/network.h"
#include "nn/views.h"

namespace qflint {

/// One call of a layer.
struct Stage {
  Layer layer;
  layers::Call call;
  ValueId first;                          ///< The first node that the stage covers.
  ValueId last;                           ///< The last node that it covers.
  std::vector<std::size_t> offsets = {};  ///< Its tensors' offsets in the parameter block.
  bool runs_forward = true;
  bool runs_backward = false;
  int state_start = -1;  ///< Its first column of the hidden state, or -1 if it has none.

  /// Conversions that run first, to put its inputs in the form that it reads. Sizes are per row.
  std::vector<kernels::ScaleBytes> scalings = {};
  std::vector<kernels::Rearrange> rearrangements = {};
  /// Operations that follow its backward call. They backpropagate its inputs' grads through any
  /// fused activations, and add them to the grads from other layers.
  std::vector<kernels::ActivationBackward> sums = {};
};

struct Lowered {
  std::vector<Stage> stages;
  std::vector<layers::Operand> values;  ///< One per node. Those inside a stage are left empty.
  std::vector<kernels::Buffer<std::byte>> memory;
};

struct LoweringOptions {
  int rows;
  float* gradients = nullptr;
  bool int8 = false;
};

Lowered lower(kernels::Device& device, const Network& network, const InputViews& inputs,
              std::span<const OutputView> outputs, const LoweringOptions& options);

}  // namespace qflint
