// im2col: each image is unfolded into a matrix of patches, with a row per output pixel and a column
// per tap. From there on a convolution is the dense layer of dense.cpp.
#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {
namespace {

/// Calls visit(pixel, tap, offset in the input) for each tap that falls inside the image.
template <class Visit>
void for_each_tap(const ConvolutionShape& shape, Visit visit) {
  for (int pixel = 0; pixel < shape.output_pixels(); ++pixel) {
    for (int ky = 0; ky < shape.kernel_height; ++ky) {
      for (int kx = 0; kx < shape.kernel_width; ++kx) {
        const int y = pixel / shape.output_width * shape.stride_y + ky - shape.pad_top;
        const int x = pixel % shape.output_width * shape.stride_x + kx - shape.pad_left;
        if (y < 0 || y >= shape.height || x < 0 || x >= shape.width) continue;
        for (int d = 0; d < shape.depth(); ++d) {
          visit(pixel, (ky * shape.kernel_width + kx) * shape.depth() + d, shape.offset(y, x, d));
        }
      }
    }
  }
}

float input_value(const ConvolutionLayer& layer, std::ptrdiff_t index) {
  if (layer.input_type == ElementType::float32)
    return static_cast<const float*>(layer.input)[index];
  return static_cast<float>(static_cast<const std::uint8_t*>(layer.input)[index]) * byte_scale;
}

RowMajor unfold(const ConvolutionLayer& layer, std::ptrdiff_t image) {
  const ConvolutionShape& shape = layer.shape;
  RowMajor patches = RowMajor::Zero(shape.output_pixels(), shape.taps());
  for_each_tap(shape, [&](int pixel, int tap, int offset) {
    patches(pixel, tap) = input_value(layer, image * shape.input_size() + offset);
  });
  return patches;
}

/// One image's part of `output` or `grad`.
MatrixMap by_pixel(float* data, const ConvolutionShape& shape, std::ptrdiff_t image) {
  return matrix(data + image * shape.output_pixels() * shape.filters, shape.output_pixels(),
                shape.filters);
}

}  // namespace

void run(const ConvolutionForward& op) {
  const ConvolutionLayer& layer = op.layer;
  const auto w = matrix(layer.weights, layer.shape.taps(), layer.shape.filters);
  for (int image = 0; image < op.images; ++image) {
    auto y = by_pixel(layer.output, layer.shape, image);
    y.noalias() = unfold(layer, image) * w;
    add_bias_and_activate(y, layer.bias, layer.activation);
  }
}

void run(const ConvolutionBackward& op) {
  const ConvolutionLayer& layer = op.layer;
  const ConvolutionShape& shape = layer.shape;
  const auto w = matrix(layer.weights, shape.taps(), shape.filters);
  auto weight_gradient = matrix(layer.weight_gradient, shape.taps(), shape.filters).setZero();
  auto bias_gradient = matrix(layer.bias_gradient, 1, shape.filters).setZero();

  for (std::ptrdiff_t image = 0; image < op.images; ++image) {
    const auto grad = by_pixel(layer.grad, shape, image);
    weight_gradient.noalias() += unfold(layer, image).transpose() * grad;
    bias_gradient += grad.colwise().sum();
    if (op.input_grad == nullptr) continue;

    // An input that was copied into several patches collects the gradient of each copy.
    const RowMajor patch_gradient = grad * w.transpose();
    const std::ptrdiff_t start = image * shape.input_size();
    auto below = matrix(op.input_grad + start, 1, shape.input_size()).setZero();
    for_each_tap(shape, [&](int pixel, int tap, int offset) {
      below(0, offset) += patch_gradient(pixel, tap);
    });
    const auto x = matrix(static_cast<const float*>(layer.input) + start, 1, shape.input_size());
    back_through(op.input_activation, x, below);
  }
}

}  // namespace qflint::kernels::eigen
