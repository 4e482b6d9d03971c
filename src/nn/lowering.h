// From a graph to the calls that run it, and the memory that they use.
//
//   - An activation is fused into the layer before it, and a run of dense layers is one call.
//   - A concatenation of columns that lie side by side already is no call at all.
//   - Only gradients that lead to a parameter, or that the caller wants, are found. A dense layer
//     after a concatenation finds just the columns that are needed, as of a critic's action.
//   - Where a value is read twice, the second gradient is added to the first.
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
  ValueId first;                          ///< It stands for the nodes from this one...
  ValueId last;                           ///< ...to this.
  std::vector<std::size_t> offsets = {};  ///< Of its tensors.
  bool runs_forward = true;
  bool runs_backward = false;
  int state_start = -1;  ///< Its first column of the recurrent state, if it has any.

  /// What comes before it, to bring its inputs into the form that it reads. Sizes are of one row.
  std::vector<kernels::ScaleBytes> scalings = {};
  std::vector<kernels::Rearrange> rearrangements = {};
  /// What comes after it on the way back, to take its inputs' gradients through their activations
  /// and add them to those from other layers.
  std::vector<kernels::ActivationBackward> sums = {};
};

struct Lowered {
  std::vector<Stage> stages;
  std::vector<layers::Operand> values;  ///< For each node, but for those inside a stage.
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
