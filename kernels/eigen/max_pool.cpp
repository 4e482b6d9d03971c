#include "kernels/math/max_pool.h"

#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {

void run(const MaxPoolForward& op) {
  const std::ptrdiff_t each = op.shape.output_pixels() * op.shape.channels;
  for (std::ptrdiff_t index = 0; index < op.images * each; ++index) max_pool(op, index);
}

void run(const MaxPoolBackward& op) {
  const ConvolutionShape& shape = op.shape;
  std::ptrdiff_t index = 0;
  for (std::ptrdiff_t image = 0; image < op.images; ++image) {
    auto dx = array(op.input_grad + image * shape.input_size(), shape.input_size());
    dx.setZero();
    for (int pixel = 0; pixel < shape.output_pixels(); ++pixel) {
      const PoolWindow window(shape, pixel);
      for (int channel = 0; channel < shape.channels; ++channel, ++index) {
        const auto tap = static_cast<int>(op.choices[index]);
        const int chosen = window.offset(shape, tap / shape.kernel_width, tap % shape.kernel_width);
        dx[chosen + channel] += op.output_grad[index];
      }
    }
  }
}

}  // namespace qflint::kernels::eigen
