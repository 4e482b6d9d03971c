#pragma once

#include <cstdint>
#include <vector>

#include "nn/lowering.h"
#include "nn/quantised_network.h"

namespace qflint {

/// A network as it runs on a batch: the activations, and the operations that fill them. Parameters
/// are elsewhere, so several passes can share one block. Everything here only queues work.
class Pass {
 public:
  struct Ends {
    InputViews inputs;
    std::vector<OutputView> outputs = {};
    Unrolling unrolling = {};
  };

  /// Without `gradients`, a backward pass only finds those that the inputs ask for.
  Pass(kernels::Device& device, const Network& network, int rows, const Ends& ends,
       const float* parameters, float* gradients = nullptr);

  /// The same with int8 weights, forward only. Its device is a CPU.
  Pass(kernels::Device& device, const Network& network, int rows, const Ends& ends,
       const QuantisedNetwork& weights);

  /// Reads other weights of the same network from now on. Not for a pass that has been recorded.
  /// The dense layers may have a block of their own.
  void use(const float* parameters, const float* dense = nullptr);
  void use(const QuantisedNetwork& weights);

  /// For the calls from now on. It matters only to a recurrent network.
  void unroll(const Unrolling& unrolling);

  /// Runs the first `rows` examples. With `only_column`, just that value of each row of the output
  /// is sure to be there.
  void forward(int rows, const std::int32_t* only_column = nullptr);

  /// Turns the outputs' gradients into the others. With `only_column`, each row of the output's is
  /// zero outside it.
  void backward(int rows, const std::int32_t* only_column = nullptr);

  [[nodiscard]] const layers::Operand& output(std::size_t index = 0) const {
    return lowered_.values[outputs_[index]];
  }

  /// A value that several layers read, or that is joined to others, as another pass's input.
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
