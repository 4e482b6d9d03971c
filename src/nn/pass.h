#pragma once

#include <cstdint>
#include <vector>

#include "nn/lowering.h"
#include "nn/quantised_network.h"

namespace qflint {

/// The forward and backward passes of a network on a batch: the activations, and the operations
/// that fill them. Parameters are held elsewhere, so several passes can share one block. Everything
/// here only queues work.
class Pass {
 public:
  struct Ends {
    InputViews inputs;
    std::vector<OutputView> outputs = {};
    Unrolling unrolling = {};
  };

  /// Without `gradients`, the backward pass computes only the grads that the input views ask for.
  Pass(kernels::Device& device, const Network& network, int rows, const Ends& ends,
       const float* parameters, float* gradients = nullptr);

  /// A forward-only pass with int8 weights. The device must be a CPU.
  Pass(kernels::Device& device, const Network& network, int rows, const Ends& ends,
       const QuantisedNetwork& weights);

  /// Switches to other weights of the same network. Do not call it on a pass that has been
  /// recorded. If `dense` is given, the dense layers read that block instead.
  void use(const float* parameters, const float* dense = nullptr);
  void use(const QuantisedNetwork& weights);

  /// Sets how later calls unroll in time. It matters only to a recurrent network.
  void unroll(const Unrolling& unrolling);

  /// Runs the first `rows` examples. With `only_column`, which has an index for each row, only that
  /// column of the row's output is sure to be computed.
  void forward(int rows, const std::int32_t* only_column = nullptr);

  /// Backpropagates from the outputs' grads. With `only_column`, each row of the output's grad is
  /// zero outside that column.
  void backward(int rows, const std::int32_t* only_column = nullptr);

  [[nodiscard]] const layers::Operand& output(std::size_t index = 0) const {
    return lowered_.values[outputs_[index]];
  }

  /// A view of a value, as an input for another pass. Use it for a value that several layers read
  /// or that is joined to others, since those are never fused away.
  [[nodiscard]] InputView view_of(ValueId value) const {
    return {lowered_.values[value].data, lowered_.values[value].stride};
  }

  /// Makes each output an input for other passes, under the name of its cut.
  void offer_outputs(std::span<const Cut> cuts, InputViews& views) const {
    for (std::size_t i = 0; i < cuts.size(); ++i) views[cuts[i].name] = view_of(outputs_[i]);
  }

 private:
  void run_stages(int rows, const std::int32_t* only_column);

  Lowered lowered_;
  std::vector<ValueId> outputs_;
  bool int8_ = false;
};

}  // namespace qflint
