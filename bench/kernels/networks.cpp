#include <fmt/core.h>

#include <cmath>

#include "bench.h"

namespace qflint::kernels::bench {
namespace {

struct Stack {
  const char* name;
  int rows;
  std::vector<int> widths;
  bool one_column;  ///< The loss reads only Q(s, a).
  bool input_grad;  ///< There are convolutions below.
};

/// Fills `arena.layers`, and gives the multiply-adds of one row.
double make_layers(Arena& arena, const Stack& stack, std::size_t rows) {
  double multiply_adds = 0;
  for (std::size_t i = 1; i < stack.widths.size(); ++i) {
    const int inputs = stack.widths[i - 1];
    const int outputs = stack.widths[i];
    const std::size_t weights = static_cast<std::size_t>(inputs) * outputs;
    const double bound = 1 / std::sqrt(inputs);
    arena.layers.push_back({inputs,
                            outputs,
                            i + 1 < stack.widths.size() ? Activation::relu : Activation::identity,
                            arena.uniform(weights, -bound, bound),
                            arena.uniform(outputs, -bound, bound),
                            {arena.zeros(rows * outputs), outputs},
                            {arena.zeros(rows * outputs), outputs},
                            arena.zeros(weights),
                            arena.zeros(outputs)});
    multiply_adds += static_cast<double>(weights);
  }
  return multiply_adds;
}

Work dense_forward(Arena& arena, const Stack& stack, int rows) {
  const double multiply_adds = make_layers(arena, stack, rows);
  const Matrix input = {arena.uniform(static_cast<std::size_t>(rows) * stack.widths[0]),
                        stack.widths[0]};
  return {.operations = {DenseForward{arena.layers, input, rows}},
          .flops = 2 * rows * multiply_adds};
}

Work dense_backward(Arena& arena, const Stack& stack) {
  const Work forward = dense_forward(arena, stack, stack.rows);
  arena.prepare(forward.operations[0]);
  const std::size_t rows = stack.rows;
  const int inputs = stack.widths.front();
  const int outputs = stack.widths.back();
  std::vector<std::int32_t> columns(rows);
  std::vector<float> grad(rows * outputs, stack.one_column ? 0 : 0.01F);
  for (std::size_t row = 0; row < rows; ++row) {
    columns[row] = arena.random.index(outputs);
    grad[row * outputs + columns[row]] = 0.02F;
  }
  arena.layers.back().grad.data = arena.put(grad);

  DenseBackward op = {arena.layers, std::get<DenseForward>(forward.operations[0]).input,
                      stack.rows};
  if (stack.one_column) op.only_column = arena.put(columns);
  if (stack.input_grad) {
    op.input_grad = {arena.zeros(rows * inputs), inputs};
    op.input_count = inputs;
    op.input_activation = Activation::relu;
  }
  const double skipped = stack.input_grad ? 0 : 2.0 * stack.rows * inputs * stack.widths[1];
  return {.operations = {op}, .flops = 2 * forward.flops - skipped};
}

struct ConvolutionCase {
  const char* name;
  ConvolutionShape shape;
  ElementType type = ElementType::float32;
};

Work convolution(Arena& arena, const ConvolutionCase& c, int images, bool backward) {
  const ConvolutionShape& shape = c.shape;
  const bool bytes = c.type == ElementType::uint8;
  const std::size_t inputs = static_cast<std::size_t>(images) * shape.input_size();
  const std::size_t outputs =
      static_cast<std::size_t>(images) * shape.output_pixels() * shape.filters;
  const std::size_t weights = static_cast<std::size_t>(shape.taps()) * shape.filters;
  const ConvolutionLayer layer = {
      shape,
      Activation::relu,
      bytes ? static_cast<void*>(arena.uniform<std::uint8_t>(inputs, 0, 256))
            : arena.uniform(inputs),
      c.type,
      arena.uniform(weights),
      arena.uniform(shape.filters),
      arena.zeros(outputs),
      arena.uniform(outputs),
      arena.zeros(weights),
      arena.zeros(shape.filters)};
  const double flops = 2.0 * static_cast<double>(outputs) * shape.taps();
  if (!backward) return {.operations = {ConvolutionForward{layer, images}}, .flops = flops};
  if (bytes) return {.operations = {ConvolutionBackward{layer, images}}, .flops = flops};
  return {.operations = {ConvolutionBackward{layer, images, arena.zeros(inputs), Activation::relu}},
          .flops = 2 * flops};
}

}  // namespace

void add_networks() {
  for (const Stack& stack : {Stack{"mlp", 64, {8, 64, 64, 4}, true, false},
                             {"her", 64, {100, 256, 50}, true, false},
                             {"maddpg_actor", 128, {24, 256, 128, 2}, false, false},
                             {"maddpg_critic", 128, {52, 256, 128, 1}, false, false},
                             {"nature", 32, {3136, 512, 6}, true, true},
                             {"dueling", 32, {7040, 10}, false, true}}) {
    for (const int rows : {1, stack.rows}) {
      add(fmt::format("dense_forward/{}/{}", stack.name, rows),
          [=](Arena& arena) { return dense_forward(arena, stack, rows); });
    }
    add(fmt::format("dense_backward/{}/{}", stack.name, stack.rows),
        [=](Arena& arena) { return dense_backward(arena, stack); });
  }

  for (const ConvolutionCase& c :
       {ConvolutionCase{
            "nature_1", {4, 84, 84, 1, 32, 8, 8, 4, 4, 0, 0, 20, 20}, ElementType::uint8},
        {"nature_2", {1, 20, 20, 32, 64, 4, 4, 2, 2, 0, 0, 9, 9}},
        {"nature_3", {1, 9, 9, 64, 64, 3, 3, 1, 1, 0, 0, 7, 7}},
        {"dueling_1", {1, 88, 80, 1, 32, 8, 8, 4, 4, 2, 2, 22, 20}, ElementType::uint8},
        {"dueling_2", {1, 22, 20, 32, 64, 4, 4, 2, 2, 1, 1, 11, 10}},
        {"dueling_3", {1, 11, 10, 64, 64, 3, 3, 1, 1, 1, 1, 11, 10}}}) {
    for (const int images : {1, 32}) {
      add(fmt::format("convolution_forward/{}/{}", c.name, images),
          [=](Arena& arena) { return convolution(arena, c, images, false); });
    }
    add(fmt::format("convolution_backward/{}/32", c.name),
        [=](Arena& arena) { return convolution(arena, c, 32, true); });
  }

  constexpr int rows = 32;
  constexpr int actions = 9;
  constexpr int values = rows * actions;
  add("dueling_forward/dueling", [](Arena& arena) -> Work {
    return {.operations = {DuelingForward{arena.uniform(values + rows), arena.zeros(values), rows,
                                          actions}},
            .items = rows};
  });
  add("dueling_backward/dueling", [](Arena& arena) -> Work {
    return {.operations = {DuelingBackward{arena.uniform(values), arena.zeros(values + rows), rows,
                                           actions}},
            .items = rows};
  });
  add("scale_bytes/64x1024", [](Arena& arena) -> Work {
    constexpr std::size_t size = 65'536;
    return {.operations = {ScaleBytes{arena.uniform<std::uint8_t>(size, 0, 256), arena.zeros(size),
                                      size}},
            .bytes = 5.0 * size};
  });
}

}  // namespace qflint::kernels::bench
