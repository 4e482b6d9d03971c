#pragma once

#include <cstdint>
#include <vector>

#include "kernels/buffer.h"
#include "nn/layout.h"

namespace qflint {

/// The start of a network that reads: each word's embedding, an LSTM over those, and the mean of
/// its outputs. It belongs to a Pass, and like it only queues work.
class TextEncoder {
 public:
  /// `tokens` is [rows][the layout's steps]. Without `gradients` there is no backward pass.
  TextEncoder(kernels::Device& device, const TextLayout& layout, int rows,
              const std::int32_t* tokens, const float* parameters, float* gradients);

  void use(const float* parameters);
  void forward(int rows);
  void backward(int rows);

  /// [rows][units]
  [[nodiscard]] float* output() const { return means_.values; }
  [[nodiscard]] float* output_grad() const { return means_.grad; }

 private:
  struct Activations {
    float* values;
    float* grad;
  };

  float* take(std::size_t floats);
  Activations take_with_grad(std::size_t floats);

  kernels::Device& device_;
  TextLayout layout_;
  const std::int32_t* tokens_;
  const float* parameters_;
  float* gradients_;
  std::size_t positions_;
  std::vector<kernels::Buffer<float>> buffers_;
  Activations embedded_;
  kernels::LstmLayer lstm_;
  Activations hidden_;
  Activations means_;
};

}  // namespace qflint
