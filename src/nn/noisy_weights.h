// Noisy dense layers (Fortunato et al., 2018). The noise is put into a copy of the weights, so the
// graph, its kernels and the policy know nothing of it.
#pragma once

#include <vector>

#include "nn/pass.h"

namespace qflint {

/// Appends a standard deviation (sigma) tensor to the block for each dense weight and bias.
void add_deviations(Network& network);

/// One sample of a network's noisy weights. For a network with no sigmas, it does nothing.
class NoisyWeights {
 public:
  NoisyWeights(kernels::Device& device, const Network& network, const float* parameters,
               kernels::Draw draw, kernels::Stream stream);

  /// Makes a pass over `parameters` read its dense layers' weights from this sample.
  [[nodiscard]] Pass serve(Pass pass) const;

  /// Queues a new sample. If `rates` has a noise scale of 0, the sample is the mean weights.
  void sample(const kernels::ExplorationRates* rates = nullptr);

  /// Queues the computation of the sigmas' grads, from the grads of the sampled weights.
  void backward(float* gradients) const;

  [[nodiscard]] static bool is_noisy(const Network& network);

 private:
  struct NoisyLayer {
    int inputs;
    int outputs;
    int first_noise;
    std::size_t weights, bias, weights_sigma, bias_sigma;  ///< Offsets in the block.
  };

  kernels::Device& device_;
  const float* parameters_;
  kernels::Draw draw_;
  kernels::Stream stream_;
  std::vector<NoisyLayer> layers_;
  kernels::Buffer<float> noise_;
  kernels::Buffer<float> sample_;
};

}  // namespace qflint
