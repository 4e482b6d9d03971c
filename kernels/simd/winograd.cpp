#include "kernels/simd/winograd.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <optional>
#include <utility>

#include "kernels/simd/arena.h"
#include "kernels/simd/matmul.h"
#include "kernels/simd/staging.h"
#include "kernels/simd/winograd_transforms.h"

namespace qflint::kernels::simd {
namespace {

/// How a layer is cut into tiles.
struct Tiling {
  Tiling(const ConvolutionLayer& layer, int size_index) : index(size_index) {
    ConvolutionShape shape = layer.shape;
    down = divide_up(shape.output_height, m);
    across = divide_up(shape.output_width, m);
    output.shape = {};
    output.shape.planes = 1;
    output.shape.height = std::exchange(shape.output_height, down * m);
    output.shape.width = std::exchange(shape.output_width, across * m);
    output.shape.channels = filters = shape.filters;
    output.staged = output.shape;
    output.staged.height = shape.output_height;
    output.staged.width = shape.output_width;
    input = {layer.shape, staged_shape(shape, layer.input_type)};
    run = shape.stride_x * input.staged.channels;
    depth = shape.stride_y * run;
  }

  [[nodiscard]] int points() const { return n * n; }
  [[nodiscard]] int tiles() const { return down * across; }

  /// The number of images whose tiles are the rows of one matmul: enough to repay reading U, and
  /// few enough to stay in cache. A power of two, so that the usual batches split evenly among
  /// threads.
  [[nodiscard]] int group(int images) const {
    return std::min<int>(images, std::bit_floor<unsigned>(std::clamp(56 / tiles(), 1, 16)));
  }

  /// The cost of each image, in multiply-adds. Transforming a float takes about as long as 8
  /// multiply-adds, or 5 in U.
  [[nodiscard]] double multiply_adds(int images) const {
    return 1.0 * points() *
           (tiles() * (1.0 * depth * filters + 8.0 * (depth + filters)) +
            5.0 * depth * filters / images);
  }

  int index;
  int m = winograd_sizes[index].m;
  int n = winograd_sizes[index].n();
  int down, across;  ///< The number of tiles each way.
  int run;           ///< Floats in a row of a cell.
  int depth;         ///< Floats in a cell.
  int filters;
  Staging input, output;  ///< Each padded to whole tiles.
};

/// The tiling does not depend on the number of images, so that fewer never need more scratch.
std::optional<Tiling> best_tiling(const ConvolutionLayer& layer) {
  constexpr int usual_batch = 32;
  constexpr double most_weights = 1 << 22;  // Since U is up to four times as large.
  const ConvolutionShape& shape = layer.shape;
  std::optional<Tiling> best;
  if (shape.filters % 16 != 0 || 1.0 * shape.taps() * shape.filters > most_weights) return best;
  for (int index = 0; index < std::ssize(winograd_sizes); ++index) {
    const int r = winograd_sizes[index].r;
    if (shape.kernel_height != r * shape.stride_y || shape.kernel_width != r * shape.stride_x)
      continue;
    const Tiling tiling(layer, index);
    if (tiling.input.staged.planes != 1 || tiling.run % 16 != 0) continue;
    if (!best || tiling.multiply_adds(usual_batch) < best->multiply_adds(usual_batch))
      best = tiling;
  }
  return best;
}

/// A matrix for each point. They are an odd number of cache lines apart, so that one tile's points
/// fall in different sets of the cache.
struct Points {
  Points(Arena& arena, const Tiling& tiling, std::size_t floats)
      : pitch(static_cast<std::ptrdiff_t>(round_up(floats, 32) + 16)),
        n(tiling.n),
        data(arena.take<float>(tiling.points() * pitch)) {}

  [[nodiscard]] float* operator[](int point) const { return data + point * pitch; }

  /// A view as tiles, starting at offset `first` of each matrix, with `next` floats between tiles.
  [[nodiscard]] Tiles<float> tiles(std::ptrdiff_t first, std::ptrdiff_t next) const {
    return {data + first, n * pitch, pitch, next};
  }

  std::ptrdiff_t pitch;
  int n;
  float* data;
};

Tiles<const float> to_read(Tiles<float> tiles) {
  return {tiles.data, tiles.down, tiles.across, tiles.next};
}

/// Each thread has one of these. Only the first one's `u` and `u_grad` are used, and all the
/// threads share them.
struct Scratch {
  Scratch(const Tiling& tiling, int images, bool backward, std::byte* workspace = nullptr)
      : arena{workspace},
        packed(arena.take<float>(packed_bytes / sizeof(float))),
        staged(arena.take<float>(
            std::max(tiling.input.staged.input_size(), tiling.output.staged.input_size()))),
        bias_grad(arena.take<float>(tiling.filters)),
        v(arena, tiling, std::size_t{1} * tiling.group(images) * tiling.tiles() * tiling.depth),
        m(arena, tiling, std::size_t{1} * tiling.group(images) * tiling.tiles() * tiling.filters),
        u(arena, tiling, round_up<std::size_t>(tiling.depth, backward ? 64 : 1) * tiling.filters),
        u_grad(arena, tiling, backward ? std::size_t{1} * tiling.depth * tiling.filters : 0) {}

  Arena arena;
  float* packed;
  float* staged;
  float* bias_grad;  ///< The bias gradient of one group of images.
  Points v;          ///< [tiles][depth], and then its gradient.
  Points m;          ///< [tiles][filters], or its gradient.
  Points u;          ///< [depth][filters]. In the backward pass, its transpose in panels.
  Points u_grad;
};

/// One layer's work, forward or backward. Images are processed in groups.
class Winograd {
 public:
  Winograd(const Cores& cores, const ConvolutionLayer& layer, int images, bool backward)
      : cores_(cores),
        layer_(layer),
        images_(images),
        backward_(backward),
        tiling_(best_tiling(layer).value()) {}

  void forward() const {
    const Points u = scratch(0).u;
    transform_weights(u);
    const int tasks = threads_ == 1 ? 1 : groups_;
    cores_.pool.run(tasks, [&](int task, int thread) {
      for (int group = task; group < groups_; group += tasks)
        forward_group(group, scratch(thread), u);
    });
  }

  /// Each round takes one group of images for each thread. First each thread transforms its group,
  /// and then each takes some of the points of every group. So dU is summed in the order of the
  /// tiles.
  void backward(const ConvolutionBackward& op) const {
    const Transforms back = backward_transforms(tiling_.index);
    const Scratch shared = scratch(0);
    if (op.input_grad != nullptr) {
      transform_weights(shared.u_grad);
      for_each_point([&](int point, int /*thread*/) {
        pack_panels(v_grad(shared, 0, 0, shared.u_grad[point]), shared.u[point]);
      });
    }
    std::fill_n(layer_.bias_gradient, tiling_.filters, 0.0F);
    for (int first = 0; first < groups_ + threads_; first += threads_) {
      cores_.pool.run(threads_, [&](int slot, int /*thread*/) {
        const int group = first + slot;
        if (first > 0 && op.input_grad != nullptr)
          finish_input_grad(op, group - threads_, scratch(slot), back.input);
        transform_inputs(group, scratch(slot));
        transform_grad(group, scratch(slot), back.output);
      });
      if (first >= groups_) break;
      for_each_point([&](int point, int thread) {
        for (int group = first; group < std::min(first + threads_, groups_); ++group)
          backward_point(op, group, point, scratch(group - first), shared, scratch(thread).packed);
      });
    }
    back.weights({to_read(weight_points(shared.u_grad)), weight_tiles(layer_.weight_gradient),
                  layer_.shape.stride_y, tiling_.run * tiling_.filters});
  }

 private:
  [[nodiscard]] Scratch scratch(int thread) const {
    return {tiling_, images_, backward_, cores_.scratch(thread, bytes_)};
  }

  /// The number of images in a group. It is less than 1 after the last group.
  [[nodiscard]] int images_in(int group) const {
    return std::min(group_, images_ - group * group_);
  }

  template <class Work>
  void for_each_point(const Work& work) const {
    cores_.pool.run(threads_, [&](int task, int thread) {
      for (int point = task; point < tiling_.points(); point += threads_) work(point, thread);
    });
  }

  /// Views the weights as one tile for each row of a cell.
  template <class Float>
  [[nodiscard]] Tiles<Float> weight_tiles(Float* weights) const {
    const std::ptrdiff_t run = std::ptrdiff_t{tiling_.run} * tiling_.filters;
    const std::ptrdiff_t kernel_row = run * winograd_sizes[tiling_.index].r;
    return {weights, kernel_row * layer_.shape.stride_y, run, kernel_row};
  }
  [[nodiscard]] Tiles<float> weight_points(const Points& u) const {
    return u.tiles(0, std::ptrdiff_t{tiling_.run} * tiling_.filters);
  }

  void transform_weights(const Points& u) const {
    transforms_.weights({weight_tiles(layer_.weights), weight_points(u), layer_.shape.stride_y,
                         tiling_.run * tiling_.filters});
  }

  /// Transforms a staged input or output image to its points if `Float` is const, and otherwise
  /// back. It takes one row of tiles at a time, and for the input one row of each cell.
  template <class Float>
  void transform_image(Transform transform, bool of_input, Float* staged, const Points& points,
                       std::ptrdiff_t image) const {
    const ConvolutionShape& shape = (of_input ? tiling_.input : tiling_.output).staged;
    const int run = of_input ? tiling_.run : tiling_.filters;
    const std::ptrdiff_t cell_rows = of_input ? layer_.shape.stride_y : 1;
    const std::ptrdiff_t pitch = std::ptrdiff_t{shape.width} * shape.channels;
    const std::ptrdiff_t depth = cell_rows * run;
    for (std::ptrdiff_t y = 0; y < tiling_.down; ++y) {
      for (std::ptrdiff_t row = 0; row < cell_rows; ++row) {
        const Tiles<Float> tiles = {staged + (y * tiling_.m * cell_rows + row) * pitch,
                                    cell_rows * pitch, run, std::ptrdiff_t{tiling_.m} * run};
        const Tiles<float> theirs =
            points.tiles((image * tiling_.down + y) * tiling_.across * depth + row * run, depth);
        if constexpr (std::is_const_v<Float>) {
          transform({tiles, theirs, tiling_.across, run});
        } else {
          transform({to_read(theirs), tiles, tiling_.across, run, layer_.bias,
                     layer_.activation == Activation::relu});
        }
      }
    }
  }

  void transform_inputs(int group, const Scratch& own) const {
    for (int i = 0; i < images_in(group); ++i) {
      const float* x =
          tiling_.input.stage(layer_.input, layer_.input_type, group * group_ + i, 1, own.staged);
      transform_image(transforms_.input, true, x, own.v, i);
    }
  }

  void transform_grad(int group, const Scratch& own, Transform transform) const {
    for (int i = 0; i < images_in(group); ++i) {
      const float* grad = tiling_.output.stage(layer_.grad, ElementType::float32,
                                               group * group_ + i, 1, own.staged);
      transform_image(transform, false, grad, own.m, i);
    }
    if (images_in(group) < 1) return;
    const std::ptrdiff_t pixels = layer_.shape.output_pixels();
    sum_rows({layer_.grad + pixels * group * group_ * tiling_.filters, tiling_.filters},
             images_in(group) * pixels, tiling_.filters, own.bias_grad);
  }

  void forward_group(int group, const Scratch& own, const Points& u) const {
    transform_inputs(group, own);
    for (int point = 0; point < tiling_.points(); ++point) {
      multiply({.rows = images_in(group) * tiling_.tiles(),
                .columns = tiling_.filters,
                .depth = tiling_.depth,
                .a = own.v[point],
                .a_rows = {tiling_.depth},
                .a_depth = {1},
                .b = u[point],
                .b_stride = tiling_.filters,
                .c = own.m[point],
                .c_rows = {tiling_.filters}},
               own.packed);
    }
    const bool is_done =
        layer_.activation == Activation::relu || layer_.activation == Activation::identity;
    const bool in_place = is_done && !tiling_.output.has_padding();
    for (int i = 0; i < images_in(group); ++i) {
      float* y =
          layer_.output + std::ptrdiff_t{group * group_ + i} * tiling_.output.shape.input_size();
      transform_image(transforms_.output, false, in_place ? y : own.staged, own.m, i);
      if (!in_place) tiling_.output.unstage(own.staged, 1, layer_.activation, nullptr, y);
    }
  }

  /// dV = dM U^T, which overwrites V.
  [[nodiscard]] Matmul v_grad(const Scratch& own, int point, int tiles, const float* u) const {
    return {.rows = tiles,
            .columns = tiling_.depth,
            .depth = tiling_.filters,
            .a = own.m[point],
            .a_rows = {tiling_.filters},
            .a_depth = {1},
            .b = u,
            .b_stride = tiling_.filters,
            .b_transposed = true,
            .c = own.v[point],
            .c_rows = {tiling_.depth}};
  }

  void backward_point(const ConvolutionBackward& op, int group, int point, const Scratch& own,
                      const Scratch& shared, float* packed) const {
    const int tiles = images_in(group) * tiling_.tiles();
    const int filters = tiling_.filters;
    multiply({.rows = tiling_.depth,
              .columns = filters,
              .depth = tiles,
              .a = own.v[point],
              .a_rows = {1},
              .a_depth = {tiling_.depth},
              .b = own.m[point],
              .b_stride = filters,
              .c = shared.u_grad[point],
              .c_rows = {filters},
              .start = group == 0 ? Matmul::Start::zero : Matmul::Start::resume},
             packed);
    if (op.input_grad != nullptr)
      multiply_panels(v_grad(own, point, tiles, nullptr), shared.u[point]);
    if (point > 0) return;
    std::transform(own.bias_grad, own.bias_grad + filters, layer_.bias_gradient,
                   layer_.bias_gradient, std::plus());
  }

  void finish_input_grad(const ConvolutionBackward& op, int group, const Scratch& own,
                         Transform transform) const {
    for (int i = 0; i < images_in(group); ++i) {
      const std::ptrdiff_t start = std::ptrdiff_t{group * group_ + i} * layer_.shape.input_size();
      tiling_.input.blank(1, own.staged);
      transform_image(transform, true, own.staged, own.v, i);
      tiling_.input.unstage(own.staged, 1, op.input_activation,
                            static_cast<const float*>(layer_.input) + start, op.input_grad + start);
    }
  }

  const Cores& cores_;
  const ConvolutionLayer& layer_;
  int images_;
  bool backward_;
  Tiling tiling_;
  Transforms transforms_ = forward_transforms(tiling_.index);
  int group_ = tiling_.group(images_);
  int groups_ = divide_up(images_, group_);
  int threads_ = cores_.tasks_for(images_ * tiling_.multiply_adds(images_));
  std::size_t bytes_ = Scratch(tiling_, images_, backward_).arena.bytes;
};

}  // namespace

double winograd_cost(const ConvolutionLayer& layer, int images) {
  const ConvolutionShape& shape = layer.shape;
  const std::optional<Tiling> tiling = best_tiling(layer);
  if (!tiling || !has_winograd()) return impossible_cost;
  return tiling->multiply_adds(images) / shape.output_pixels() / shape.taps() / shape.filters;
}

bool suits_winograd_input_grad(const ConvolutionLayer& layer) {
  return layer.shape.filters >= 32 || best_tiling(layer).value().n == 4;
}

std::size_t winograd_bytes(const ConvolutionForward& op) {
  return Scratch(best_tiling(op.layer).value(), op.images, false).arena.bytes;
}

std::size_t winograd_bytes(const ConvolutionBackward& op) {
  return Scratch(best_tiling(op.layer).value(), op.images, true).arena.bytes;
}

void run_winograd(const Cores& cores, const ConvolutionForward& op) {
  Winograd(cores, op.layer, op.images, false).forward();
}

void run_winograd(const Cores& cores, const ConvolutionBackward& op) {
  Winograd(cores, op.layer, op.images, true).backward(op);
}

}  // namespace qflint::kernels::simd
