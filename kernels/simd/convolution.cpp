// The three products of a dense layer, with a group of pictures' patches for its input.
#include <algorithm>

#include "kernels/simd/kernels.h"
#include "kernels/simd/patches.h"

namespace qflint::kernels::simd {
namespace {

/// Some consecutive pictures.
struct Group {
  int first;
  int count;
  int pixels;            ///< Output pixels in all of them.
  std::ptrdiff_t start;  ///< Of their part of `output` and `grad`.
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
                    .start = Product::Start::bias,
                    .bias = layer.bias,
                    .activation = layer.activation});
}

/// dW = patches^T grad, for some of the taps. One thread sums them over all the pictures, in
/// order.
void weight_gradient(const ConvolutionBackward& op, int first_tap, int taps, Patches& patches) {
  const ConvolutionLayer& layer = op.layer;
  const int filters = layer.shape.filters;
  for (int index = 0; index < group_count(layer.shape, op.images); ++index) {
    const Group group = group_at(layer.shape, op.images, index);
    const Product all_taps = {.rows = layer.shape.taps(),
                              .columns = filters,
                              .depth = group.pixels,
                              .a = patches.stage(group.first, group.count),
                              .a_rows = patches.taps(),
                              .a_depth = patches.pixels(),
                              .b = layer.grad + group.start,
                              .b_stride = filters,
                              .c = layer.weight_gradient,
                              .c_rows = {filters},
                              .start = index == 0 ? Product::Start::zero : Product::Start::resume};
    patches.multiply(part_of(all_taps, first_tap, taps, 0, filters));
  }
}

/// grad W^T is the gradient of the patches, and is added to the inputs that they were read from,
/// one run of adjacent taps at a time. Unlike a transposed convolution, this multiplies no padding.
void input_gradient(const ConvolutionBackward& op, Group group, Patches& patches) {
  const ConvolutionLayer& layer = op.layer;
  const ConvolutionShape& shape = layer.shape;
  const int run = shape.channels * (shape.planes == 1 ? shape.kernel_width : 1);
  float* pictures = patches.blank(group.count);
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
                      .c = pictures + patches.taps()[tap],
                      .c_rows = patches.pixels(),
                      .start = Product::Start::add});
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

}  // namespace

std::size_t scratch_bytes(const ConvolutionForward& op) {
  return Patches::scratch_bytes(op.layer.shape, op.images);
}
std::size_t scratch_bytes(const ConvolutionBackward& op) {
  return Patches::scratch_bytes(op.layer.shape, op.images);
}

void run(const Cores& cores, const ConvolutionForward& op) {
  const ConvolutionShape& shape = op.layer.shape;
  share(cores, op, group_count(shape, op.images), [&](int task, Patches& patches) {
    forward(op.layer, group_at(shape, op.images, task), patches);
  });
}

void run(const Cores& cores, const ConvolutionBackward& op) {
  const ConvolutionLayer& layer = op.layer;
  const ConvolutionShape& shape = layer.shape;
  // The long tasks come first, so that the short ones even out the threads' loads.
  const int taps_each = ((shape.taps() - 1) / threads_for(cores, shape, op.images) / 4 + 1) * 4;
  const int weight_tasks = (shape.taps() - 1) / taps_each + 1;
  const int input_tasks = op.input_grad != nullptr ? group_count(shape, op.images) : 0;
  share(cores, op, weight_tasks + input_tasks + 1, [&](int task, Patches& patches) {
    if (task < weight_tasks) {
      weight_gradient(op, task * taps_each, std::min(taps_each, shape.taps() - task * taps_each),
                      patches);
    } else if (task < weight_tasks + input_tasks) {
      input_gradient(op, group_at(shape, op.images, task - weight_tasks), patches);
    } else {
      sum_rows({layer.grad, shape.filters}, std::ptrdiff_t{op.images} * shape.output_pixels(),
               shape.filters, layer.bias_gradient);
    }
  });
}

}  // namespace qflint::kernels::simd
