#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/buffer.h"
#include "nn/dense_pass.h"
#include "nn/layout.h"
#include "nn/text_encoder.h"

namespace qflint {

/// A network as it runs on a batch: the activations, and the operations that fill them. Parameters
/// are elsewhere, so several passes can share one block. Everything here only queues work.
class Pass {
 public:
  /// `input` is [rows][the layout's input]. Without `gradients` there is no backward pass.
  Pass(kernels::Device& device, const Layout& layout, int rows, void* input,
       const float* parameters, float* gradients = nullptr);

  /// Reads another block of the same layout from now on. Not for a pass that has been recorded.
  void use(const float* parameters);

  /// Runs the first `rows` examples. With `only_column`, just that output of each is sure to be
  /// there.
  void forward(int rows, const std::int32_t* only_column = nullptr);

  /// Turns `output_grad` into the gradients. With `only_column`, each row is zero outside it.
  void backward(int rows, const std::int32_t* only_column = nullptr);

  /// [rows][outputs]
  [[nodiscard]] float* output() const { return output_; }
  [[nodiscard]] float* output_grad() const { return output_grad_; }

 private:
  float* take(std::size_t floats);

  /// A head that mixes the last layer's columns needs all of them.
  [[nodiscard]] bool mixes_columns() const { return dueling_ || factors_; }

  kernels::Device& device_;
  const float* parameters_;
  FrameShape input_shape_;
  int outputs_;
  bool dueling_;
  std::optional<kernels::Factors> factors_;
  std::optional<TextEncoder> text_;
  std::vector<kernels::Buffer<float>> buffers_;
  std::vector<kernels::ConvolutionLayer> convolutions_;
  DensePass::Ends dense_;
  std::optional<DensePass> dense_pass_;
  const std::uint8_t* bytes_to_scale_ = nullptr;  ///< The input, if dense layers are given bytes.
  float* streams_;  ///< What follows any factored head, and comes before any dueling one.
  float* streams_grad_;
  float* output_;
  float* output_grad_;
};

}  // namespace qflint
