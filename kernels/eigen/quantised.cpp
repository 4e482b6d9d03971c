#include "kernels/ops/quantised.h"

#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {

void run(const QuantisedDense& op) {
  for (int to = 0; to < op.outputs; ++to) {
    float sum = 0;
    for (int from = 0; from < op.inputs; ++from) {
      sum += op.input[from] * static_cast<float>(op.weights.values[op.place(from, to)]);
    }
    op.output[to] = activate(op.activation, sum * op.weights.scales[to] + op.weights.bias[to]);
  }
}

void run(const QuantisedConvolution& op) {
  const ConvolutionShape& shape = op.shape;
  const bool is_bytes = op.input_type == ElementType::uint8;
  const auto* bytes = static_cast<const std::uint8_t*>(op.input);
  const auto values = array(static_cast<const float*>(op.input), shape.input_size());
  const Quantiser quantiser = is_bytes ? Quantiser::of_bytes()
                                       : Quantiser::spanning(std::min(values.minCoeff(), 0.0F),
                                                             std::max(values.maxCoeff(), 0.0F));
  const auto quantised_at = [&](int y, int x, int d) {
    if (y < 0 || y >= shape.height || x < 0 || x >= shape.width) return quantiser.zero;
    const int offset = shape.offset(y, x, d);
    return is_bytes ? Quantiser::of(bytes[offset]) : quantiser.of(values[offset]);
  };

  for (int pixel = 0; pixel < shape.output_pixels(); ++pixel) {
    const int top = pixel / shape.output_width * shape.stride_y - shape.pad_top;
    const int left = pixel % shape.output_width * shape.stride_x - shape.pad_left;
    for (int filter = 0; filter < shape.filters; ++filter) {
      int sum = 0;
      for (int tap = 0; tap < shape.taps(); ++tap) {
        const int y = tap / shape.depth() / shape.kernel_width;
        const int x = tap / shape.depth() % shape.kernel_width;
        const int d = tap % shape.depth();
        sum += (quantised_at(top + y, left + x, d) - quantiser.zero) *
               op.weights.values[op.place(y, x, d, filter)];
      }
      const float scale = quantiser.step * op.weights.scales[filter];
      op.output[pixel * shape.filters + filter] =
          activate(op.activation, static_cast<float>(sum) * scale + op.weights.bias[filter]);
    }
  }
}

}  // namespace qflint::kernels::eigen
