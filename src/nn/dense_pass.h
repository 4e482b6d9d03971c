#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/buffer.h"
#include "nn/layout.h"

namespace qflint {

/// Points a layer at the same place in another block. The first may be gone by now.
template <class Layer>
void move_parameters(Layer& layer, const float* from, const float* to) {
  layer.weights = to + (layer.weights - from);
  layer.bias = to + (layer.bias - from);
}

/// Dense layers as they run on a batch. The matrices at their two ends belong to the caller, and
/// may be columns of wider ones, so that one network can write straight into another's input.
class DensePass {
 public:
  struct Ends {
    kernels::Matrix input;
    kernels::Matrix output;
    kernels::Matrix output_grad = {};  ///< Without it there is no backward pass.
  };

  /// Where the gradient of some of the input's columns goes, and the activation that made them.
  struct InputGrad {
    kernels::Matrix grad;
    int begin;
    int count;
    Activation activation;
  };

  /// Without `gradients`, a backward pass only carries the grad through.
  DensePass(kernels::Device& device, std::span<const LayerLayout> layers, int rows, Ends ends,
            const float* parameters, float* gradients = nullptr);

  [[nodiscard]] kernels::Matrix output() const { return layers_.back().output; }

  /// Reads the block `to` in place of the block `from`.
  void use(const float* from, const float* to);

  /// These queue work for the first `rows` examples. kernels/ops/dense.h explains `only_column`.
  void forward(int rows, const std::int32_t* only_column = nullptr);
  void backward(int rows, InputGrad input = {}, const std::int32_t* only_column = nullptr);

 private:
  kernels::Device* device_;
  kernels::Matrix input_;
  std::vector<kernels::Buffer<float>> buffers_;
  std::vector<kernels::DenseLayer> layers_;
};

}  // namespace qflint
