// Vectorised across the channels of one pixel.
#include "kernels/math/max_pool.h"

#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/max_pool.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {
namespace {

void pool_images(const MaxPoolForward op, std::ptrdiff_t begin, std::ptrdiff_t end) {
  const ConvolutionShape& shape = op.shape;
  for (std::ptrdiff_t image = begin; image < end; ++image) {
    for (int pixel = 0; pixel < shape.output_pixels(); ++pixel) {
      const PoolWindow window(shape, pixel);
      for (int channel = 0; channel < shape.channels; channel += lanes) {
        const int count = shape.channels - channel;
        const float* x = op.input + image * shape.input_size() + channel;
        Vector best = load_first(x + window.offset(shape, window.top, window.left), count);
        Vector choice =
            broadcast(static_cast<float>(window.top * shape.kernel_width + window.left));
        for (int ky = window.top; ky < window.bottom; ++ky) {
          for (int kx = window.left; kx < window.right; ++kx) {
            const Vector value = load_first(x + window.offset(shape, ky, kx), count);
            const auto stays = hn::Or(hn::Le(value, best), hn::IsNaN(best));
            best = hn::IfThenElse(stays, best, value);
            choice = hn::IfThenElse(stays, choice,
                                    broadcast(static_cast<float>(ky * shape.kernel_width + kx)));
          }
        }
        const std::ptrdiff_t at =
            (image * shape.output_pixels() + pixel) * shape.channels + channel;
        store_first(best, op.output + at, count);
        if (op.choices != nullptr) store_first(choice, op.choices + at, count);
      }
    }
  }
}

void unpool_images(const MaxPoolBackward op, std::ptrdiff_t begin, std::ptrdiff_t end) {
  const ConvolutionShape& shape = op.shape;
  for (std::ptrdiff_t image = begin; image < end; ++image) {
    float* input_grad = op.input_grad + image * shape.input_size();
    std::fill_n(input_grad, shape.input_size(), 0.0F);
    for (int pixel = 0; pixel < shape.output_pixels(); ++pixel) {
      const PoolWindow window(shape, pixel);
      for (int channel = 0; channel < shape.channels; channel += lanes) {
        const int count = shape.channels - channel;
        const std::ptrdiff_t at =
            (image * shape.output_pixels() + pixel) * shape.channels + channel;
        const Vector choice = load_first(op.choices + at, count);
        const Vector grad = load_first(op.output_grad + at, count);
        for (int ky = window.top; ky < window.bottom; ++ky) {
          for (int kx = window.left; kx < window.right; ++kx) {
            const Vector tap = broadcast(static_cast<float>(ky * shape.kernel_width + kx));
            float* dx = input_grad + window.offset(shape, ky, kx) + channel;
            store_first(load_first(dx, count) + hn::IfThenElseZero(hn::Eq(choice, tap), grad), dx,
                        count);
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qflint::kernels::simd {

HWY_EXPORT(pool_images);
HWY_EXPORT(unpool_images);

void run(const Cores& cores, const MaxPoolForward& op) {
  cores.split_rows(op.images, 8.0 * op.shape.output_pixels() * op.shape.taps(),
                   [&](int begin, int end) {
                     HWY_DYNAMIC_DISPATCH(pool_images)
                     (op, begin, end);
                   });
}

void run(const Cores& cores, const MaxPoolBackward& op) {
  cores.split_rows(op.images, 8.0 * op.shape.output_pixels() * op.shape.taps(),
                   [&](int begin, int end) {
                     HWY_DYNAMIC_DISPATCH(unpool_images)(op, begin, end);
                   });
}

}  // namespace qflint::kernels::simd
#endif
