// A convolution as the three matmuls of a dense layer, whose input is the patches of a group of
// images (an implicit im2col). Winograd's algorithm is used instead where it is cheaper.
#include <algorithm>

#include "kernels/simd/kernels.h"
#include "kernels/simd/patches.h"
#include "kernels/simd/sparse.h"
#include "kernels/simd/winograd.h"

namespace qflint::kernels::simd {
namespace {

/// Some consecutive images.
struct Group {
  int first;
  int count;
  int pixels;            ///< Output pixels in all of them.
  std::ptrdiff_t start;  ///< Their offset in `output` and `grad`.
};

int group_count(const ConvolutionShape& shape, int images) {
  return (images - 1) / Patches::group_size(shape, images) + 1;
}

Group group_at(const ConvolutionShape& shape, int images, int index) {
  const int size = Patches::group_size(shape, images);
  const int first = index * size;
  const int count = std::min(size, images - first);
  return {first, count, count * shape.output_pixels(),
          std::ptrdiff_t{first} * shape.output_pixels() * shape.filters};
}

/// y = f(patches W + b)
void forward(const ConvolutionLayer& layer, Group group, Patches& patches) {
  const int filters = layer.shape.filters;
  patches.multiply({.rows = group.pixels,
                    .columns = filters,
                    .depth = layer.shape.taps(),
                    .a = patches.stage(group.first, group.count),
                    .a_rows = patches.pixels(),
                    .a_depth = patches.taps(),
                    .b = layer.weights,
                    .b_stride = filters,
                    .c = layer.output + group.start,
                    .c_rows = {filters},
                    .start = Matmul::Start::bias,
                    .bias = layer.bias,
                    .activation = layer.activation});
}

/// dW = patches^T grad, for some of the taps. One thread sums them over all the images, in
/// order.
void weight_gradient(const ConvolutionBackward& op, int first_tap, int taps, Patches& patches) {
  const ConvolutionLayer& layer = op.layer;
  const int filters = layer.shape.filters;
  for (int index = 0; index < group_count(layer.shape, op.images); ++index) {
    const Group group = group_at(layer.shape, op.images, index);
    const Matmul all_taps = {.rows = layer.shape.taps(),
                             .columns = filters,
                             .depth = group.pixels,
                             .a = patches.stage(group.first, group.count),
                             .a_rows = patches.taps(),
                             .a_depth = patches.pixels(),
                             .b = layer.grad + group.start,
                             .b_stride = filters,
                             .c = layer.weight_gradient,
                             .c_rows = {filters},
                             .start = index == 0 ? Matmul::Start::zero : Matmul::Start::resume};
    patches.multiply(all_taps, first_tap, taps);
  }
}

/// grad W^T is the gradient of the patches, and is added to the inputs that they were read from,
/// one run of adjacent taps at a time. Unlike a transposed convolution, this multiplies no padding.
void input_gradient(const ConvolutionBackward& op, Group group, Patches& patches) {
  const ConvolutionLayer& layer = op.layer;
  const ConvolutionShape& shape = layer.shape;
  const int run = shape.channels * (shape.planes == 1 ? shape.kernel_width : 1);
  float* staged = patches.blank(group.count);
  for (int tap = 0; tap < shape.taps(); tap += run) {
    patches.multiply({.rows = group.pixels,
                      .columns = run,
                      .depth = shape.filters,
                      .a = layer.grad + group.start,
                      .a_rows = {shape.filters},
                      .a_depth = {1},
                      .b = layer.weights + std::ptrdiff_t{tap} * shape.filters,
                      .b_stride = shape.filters,
                      .b_transposed = true,
                      .c = staged + patches.taps()[tap],
                      .c_rows = patches.pixels(),
                      .start = Matmul::Start::add});
  }
  patches.unstage(group.first, group.count, op.input_activation, op.input_grad);
}

int threads_for(const Cores& cores, const ConvolutionShape& shape, int images) {
  return cores.tasks_for(1.0 * images * shape.output_pixels() * shape.taps() * shape.filters);
}

/// Calls work(task, patches) for each task, on several threads if the layer is worth it.
template <class Op, class Work>
void share(const Cores& cores, const Op& op, int tasks, const Work& work) {
  const bool alone =
      threads_for(cores, op.layer.shape, op.images) == 1 || cores.pool.threads() == 1;
  cores.pool.run(alone ? 1 : tasks, [&](int task, int thread) {
    Patches patches(op.layer, op.images, cores, thread);
    for (const int end = alone ? tasks : task + 1; task < end; ++task) work(task, patches);
  });
}

/// The estimated costs of a matmul of the patches, in bf16 and skipping zeros, as in methods.h.
struct DirectCost {
  /// `pixels` is the images from which A's patches are read: `size` floats, in rows of `channels`.
  /// It is null if the images are bytes.
  DirectCost(const Cores& cores, Matmul like, const float* pixels, std::ptrdiff_t size,
             int channels) {
    if (cores.rounded() != nullptr) rounded = cores.rounded()->cost(like);
    like.rows = static_cast<int>(std::min<std::ptrdiff_t>(size / channels, 1 << 20));
    like.depth = channels;
    like.a = pixels;
    like.a_rows = {channels};
    if (pixels != nullptr) skipping = sparse_a_cost(like);
  }

  [[nodiscard]] double least() const { return std::min({1.0, rounded, skipping}); }

  double rounded = 1;
  double skipping = 1;
};

Matmul shaped(int rows, int columns, int depth) {
  Matmul matmul = {};
  matmul.rows = rows;
  matmul.columns = columns;
  matmul.depth = depth;
  return matmul;
}

/// The cost of a matmul that reads the input: for the output, or for the weights' gradient.
DirectCost cost_from_input(const Cores& cores, const ConvolutionLayer& layer, int images) {
  const ConvolutionShape& shape = layer.shape;
  const bool floats = layer.input_type == ElementType::float32;
  return {cores, shaped(group_at(shape, images, 0).pixels, shape.filters, shape.taps()),
          floats ? static_cast<const float*>(layer.input) : nullptr,
          std::ptrdiff_t{images} * shape.input_size(), shape.channels};
}

DirectCost cost_from_grad(const Cores& cores, const ConvolutionLayer& layer, int images) {
  const ConvolutionShape& shape = layer.shape;
  const int run = shape.kernel_width * shape.channels;
  return {cores, shaped(group_at(shape, images, 0).pixels, run, shape.filters), layer.grad,
          std::ptrdiff_t{images} * shape.output_pixels() * shape.filters, shape.filters};
}

/// Where the input has zeros to skip, many weights have a gradient of 0 or nearly. Adam would
/// magnify Winograd's rounding errors there, and skipping is almost as quick.
bool suits_winograd_backward(const Cores& cores, const ConvolutionBackward& op, double cost) {
  if (cost >= 1) return false;
  const DirectCost direct = cost_from_input(cores, op.layer, op.images);
  return direct.skipping >= 1 && cost < direct.least();
}

template <class Op>
std::size_t bytes_for_either(const Op& op) {
  return std::max(Patches::scratch_bytes(op.layer.shape, op.images),
                  winograd_cost(op.layer, op.images) < 1 ? winograd_bytes(op) : 0);
}

}  // namespace

std::size_t scratch_bytes(const ConvolutionForward& op) { return bytes_for_either(op); }
std::size_t scratch_bytes(const ConvolutionBackward& op) { return bytes_for_either(op); }

void run(const Cores& cores, const ConvolutionForward& op) {
  const double cost = winograd_cost(op.layer, op.images);
  if (cost < 1 && cost < cost_from_input(cores, op.layer, op.images).least())
    return run_winograd(cores, op);

  const ConvolutionShape& shape = op.layer.shape;
  share(cores, op, group_count(shape, op.images), [&](int task, Patches& patches) {
    forward(op.layer, group_at(shape, op.images, task), patches);
  });
}

void run(const Cores& cores, const ConvolutionBackward& op) {
  const ConvolutionLayer& layer = op.layer;
  const ConvolutionShape& shape = layer.shape;
  const double cost = winograd_cost(layer, op.images);
  const bool by_winograd = suits_winograd_backward(cores, op, cost);
  if (by_winograd) {
    // The input's gradient shares the transform of the grad, so it costs a little less.
    const bool whole =
        op.input_grad == nullptr || (suits_winograd_input_grad(layer) &&
                                     0.9 * cost < cost_from_grad(cores, layer, op.images).least());
    run_winograd(cores, whole ? op : ConvolutionBackward{layer, op.images});
    if (whole) return;
  }

  // The long tasks come first, so that the short ones even out the threads' loads.
  const int taps_each = round_up(divide_up(shape.taps(), threads_for(cores, shape, op.images)),
                                 shape.taps() % sparse_b_unit == 0 ? sparse_b_unit : 16);
  const int weight_tasks = by_winograd ? 0 : divide_up(shape.taps(), taps_each);
  const int input_tasks = op.input_grad != nullptr ? group_count(shape, op.images) : 0;
  share(cores, op, weight_tasks + input_tasks + (by_winograd ? 0 : 1),
        [&](int task, Patches& patches) {
          if (task < weight_tasks) {
            weight_gradient(op, task * taps_each,
                            std::min(taps_each, shape.taps() - task * taps_each), patches);
          } else if (task < weight_tasks + input_tasks) {
            input_gradient(op, group_at(shape, op.images, task - weight_tasks), patches);
          } else {
            sum_rows({layer.grad, shape.filters}, std::ptrdiff_t{op.images} * shape.output_pixels(),
                     shape.filters, layer.bias_gradient);
          }
        });
}

}  // namespace qflint::kernels::simd
