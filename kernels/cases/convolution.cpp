#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

struct ConvolutionCase {
  int images;
  std::array<int, 4> input;  ///< Planes, height, width, channels.
  int filters;
  std::array<int, 2> kernel;
  std::array<int, 2> stride = {1, 1};
  std::array<int, 4> pad = {};  ///< Top, bottom, left, right.
  ElementType type = ElementType::float32;
  Activation activation = Activation::relu;  ///< Of the layer, and of the one that made its input.
  bool input_grad = true;                    ///< If the input is floats.

  [[nodiscard]] ConvolutionShape shape() const {
    const int height = (input[1] + pad[0] + pad[1] - kernel[0]) / stride[0] + 1;
    const int width = (input[2] + pad[2] + pad[3] - kernel[1]) / stride[1] + 1;
    return {input[0],  input[1],  input[2], input[3], filters, kernel[0], kernel[1],
            stride[0], stride[1], pad[0],   pad[2],   height,  width};
  }
  [[nodiscard]] std::size_t inputs() const {
    return static_cast<std::size_t>(images) * shape().input_size();
  }
  [[nodiscard]] std::size_t weights() const {
    return static_cast<std::size_t>(filters) * shape().taps();
  }
  [[nodiscard]] std::size_t outputs() const {
    return static_cast<std::size_t>(images) * filters * shape().output_pixels();
  }
};

std::string describe(const ConvolutionCase& c) {
  return fmt::format("{} of {}x{}x{}x{} {}, {} filters {}x{}, stride {}x{}, pad {} {} {} {}, {}{}",
                     c.images, c.input[0], c.input[1], c.input[2], c.input[3],
                     c.type == ElementType::uint8 ? "bytes" : "floats", c.filters, c.kernel[0],
                     c.kernel[1], c.stride[0], c.stride[1], c.pad[0], c.pad[1], c.pad[2], c.pad[3],
                     name(c.activation), c.input_grad ? "" : ", no input grad");
}

/// Calls `visit` with the indices of the input, the weight and the output of every product.
template <class Visit>
void for_each_product(const ConvolutionCase& c, const Visit& visit) {
  const ConvolutionShape s = c.shape();
  for (int pixel = 0; pixel < c.images * s.output_pixels(); ++pixel) {
    const int image = pixel / s.output_pixels();
    const int top = pixel / s.output_width % s.output_height * s.stride_y - s.pad_top;
    const int left = pixel % s.output_width * s.stride_x - s.pad_left;
    for (int tap = 0; tap < s.taps(); ++tap) {
      const int y = top + tap / s.depth() / s.kernel_width;
      const int x = left + tap / s.depth() % s.kernel_width;
      if (y < 0 || y >= s.height || x < 0 || x >= s.width) continue;
      const int plane = image * s.planes + tap % s.depth() / s.channels;
      const int input = ((plane * s.height + y) * s.width + x) * s.channels + tap % s.channels;
      for (int f = 0; f < s.filters; ++f) visit(input, tap * s.filters + f, pixel * s.filters + f);
    }
  }
}

/// A layer on the device, with its inputs in double precision.
struct ConvolutionInputs {
  ConvolutionInputs(Trial& trial, const ConvolutionCase& c) : precision(trial.precision()) {
    const double bound = 2 / std::sqrt(c.shape().taps());
    const auto weights = trial.input("weights", trial.floats(c.weights(), -bound, bound));
    const auto bias = trial.input("bias", trial.floats(c.filters));
    layer = {c.shape(), c.activation, nullptr, c.type, weights.data(), bias.data(), nullptr};
    w = doubles(weights.values());
    b = doubles(bias.values());
    if (c.type == ElementType::uint8) {
      const auto input = trial.input("input", trial.bytes(c.inputs()));
      layer.input = input.data();
      for (const std::uint8_t byte : input.values()) x.push_back(byte / 255.0);
    } else {
      const auto input = trial.input("input", trial.activations(c.inputs(), c.activation));
      layer.input = input.data();
      x = doubles(input.values());
    }
  }

  [[nodiscard]] std::vector<Expected> z(const ConvolutionCase& c) const {
    std::vector<Sum> sums(c.outputs());
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i].add(b[i % b.size()]);
    for_each_product(c, [&](int in, int weight, int out) {
      sums[out].add(product(x[in], w[weight], precision));
    });
    return totals(sums);
  }

  Precision precision;
  ConvolutionLayer layer = {};
  std::vector<double> x, w, b;
};

struct ConvolutionGradients {
  /// Runs the backward pass from a random grad.
  ConvolutionGradients(Trial& trial, const ConvolutionCase& c, ConvolutionLayer layer)
      : grad(trial.floats(c.outputs())),
        weights(trial.output("weight_gradient", c.weights())),
        bias(trial.output("bias_gradient", c.filters)) {
    if (c.input_grad && c.type == ElementType::float32) {
      input = trial.output("input_grad", c.inputs());
    }
    const std::vector<float> output = trial.activations(c.outputs(), c.activation);
    for (std::size_t i = 0; i < grad.size(); ++i) {
      if (c.activation == Activation::relu && output[i] == 0) grad[i] = 0;
    }
    layer.output = trial.input("output", output).data();
    layer.grad = trial.input("grad", grad).data();
    layer.weight_gradient = weights.data();
    layer.bias_gradient = bias.data();
    trial.run(ConvolutionBackward{layer, c.images, input.data(), c.activation});
  }

  std::vector<float> grad;
  Array<float> weights, bias, input;
};

void check_convolution_forward(Trial& trial, const ConvolutionCase& c) {
  ConvolutionInputs in(trial, c);
  const auto output = trial.output("output", c.outputs());
  in.layer.output = output.data();
  trial.run(ConvolutionForward{in.layer, c.images});

  std::vector<Expected> y = in.z(c);
  for (Expected& entry : y) entry = activated(c.activation, entry);
  expect(output, y);
}

void check_convolution_backward(Trial& trial, const ConvolutionCase& c) {
  const ConvolutionInputs in(trial, c);
  const ConvolutionGradients got(trial, c, in.layer);

  std::vector<Sum> dx(in.x.size());
  std::vector<Sum> dw(in.w.size());
  std::vector<Sum> db(in.b.size());
  for (std::size_t i = 0; i < got.grad.size(); ++i) {  // A bias is the weight of an input of 1.
    db[i % db.size()].add(product(1, got.grad[i], in.precision));
  }
  for_each_product(c, [&](int input, int weight, int output) {
    dw[weight].add(product(in.x[input], got.grad[output], in.precision));
    dx[input].add(product(in.w[weight], got.grad[output], in.precision));
  });
  expect(got.weights, totals(dw));
  expect(got.bias, totals(db));
  if (got.input.data() == nullptr) return;
  std::vector<Expected> below = totals(dx);
  for (std::size_t i = 0; i < below.size(); ++i) {
    below[i] = grad_through(c.activation, in.x[i], below[i]);
  }
  expect(got.input, below);
}

/// Against differences of L = sum of grad * z.
void check_convolution_differences(Trial& trial, const ConvolutionCase& c) {
  ConvolutionInputs in(trial, c);
  const ConvolutionGradients got(trial, c, in.layer);
  const auto loss = [&] {
    const std::vector<Expected> z = in.z(c);
    double sum = 0;
    for (std::size_t i = 0; i < z.size(); ++i) sum += got.grad[i] * z[i].value;
    return sum;
  };
  expect(got.weights, finite_differences(in.w, loss));
  expect(got.bias, finite_differences(in.b, loss));
  expect(got.input, finite_differences(in.x, loss));
}

std::vector<ConvolutionCase> odd_convolutions() {
  return {{1, {1, 1, 1, 1}, 1, {1, 1}},
          {3, {1, 5, 7, 3}, 17, {1, 1}},
          {2, {1, 6, 5, 4}, 3, {6, 5}},                          // One output pixel.
          {3, {3, 9, 11, 1}, 5, {3, 2}, {2, 1}},                 // Channels first.
          {2, {2, 8, 13, 3}, 33, {2, 5}, {1, 3}, {0, 1, 2, 3}},  // Stacked colour frames.
          {2, {1, 11, 12, 2}, 7, {2, 3}, {3, 5}},                // Some inputs are never read.
          {1, {1, 3, 2, 5}, 8, {5, 4}, {1, 1}, {2, 2, 1, 2}},    // The kernel exceeds the image.
          {2, {1, 4, 4, 2}, 4, {2, 2}, {1, 2}, {3, 4, 5, 2}},    // Some windows are all padding.
          {1, {1, 7, 6, 17}, 65, {3, 3}, {2, 2}, {1, 1, 0, 1}},
          {1, {1, 4, 5, 80}, 130, {3, 3}},
          {3, {1, 6, 7, 16}, 16, {4, 4}, {2, 2}, {1, 1, 1, 2}},
          {2, {1, 5, 5, 32}, 48, {3, 3}, {1, 1}, {1, 1, 1, 1}},
          {5, {4, 20, 24, 1}, 32, {8, 8}, {4, 4}, {2, 2, 2, 2}},
          {65, {1, 4, 3, 1}, 2, {3, 3}, {1, 1}, {1, 1, 1, 1}},
          {2, {1, 3, 700, 1}, 3, {1, 3}},
          {17, {2, 17, 17, 1}, 6, {3, 3}}};
}

/// Shapes that suit Winograd's algorithm: each size of tile, ragged edges, and several groups.
std::vector<ConvolutionCase> winograd_convolutions() {
  constexpr auto floats = ElementType::float32;
  return {{3, {1, 15, 11, 16}, 16, {3, 3}, {1, 1}, {1, 1, 1, 1}},
          {37, {1, 6, 6, 16}, 32, {3, 3}, {1, 1}, {}, floats, Activation::tanh},
          {7, {1, 20, 19, 8}, 32, {4, 4}, {2, 2}, {0, 1, 1, 0}, floats, Activation::elu},
          {3, {1, 18, 8, 32}, 32, {4, 2}, {2, 1}, {0, 0, 1, 0}, floats, Activation::identity},
          {2, {1, 19, 21, 8}, 16, {6, 6}, {2, 2}},
          {3, {4, 33, 34, 1}, 32, {8, 8}, {4, 4}, {2, 2, 2, 2}, ElementType::uint8}};
}

/// recipe-pixels with grey stacked frames and with colour ones, then recipe-dueling.
std::vector<ConvolutionCase> recipe_convolutions() {
  constexpr auto bytes = ElementType::uint8;
  return {{2, {4, 84, 84, 1}, 32, {8, 8}, {4, 4}, {}, bytes},
          {1, {1, 84, 84, 3}, 32, {8, 8}, {4, 4}, {}, bytes},
          {2, {1, 20, 20, 32}, 64, {4, 4}, {2, 2}},
          {2, {1, 9, 9, 64}, 64, {3, 3}},
          {2, {1, 88, 80, 1}, 32, {8, 8}, {4, 4}, {2, 2, 2, 2}, bytes},
          {1, {1, 22, 20, 32}, 64, {4, 4}, {2, 2}, {1, 1, 1, 1}},
          {1, {1, 11, 10, 64}, 64, {3, 3}, {1, 1}, {1, 1, 1, 1}}};
}

}  // namespace

void add_convolution(Table& table) {
  using Add = void (Table::*)(const char*, const std::string&, const Table::Check&);
  const auto add_both = [&](Add add, const ConvolutionCase& c) {
    (table.*add)(ConvolutionForward::name, describe(c),
                 [=](Trial& trial) { check_convolution_forward(trial, c); });
    (table.*add)(ConvolutionBackward::name, describe(c),
                 [=](Trial& trial) { check_convolution_backward(trial, c); });
  };
  int turn = 0;
  for (ConvolutionCase c : odd_convolutions()) {
    c.activation = static_cast<Activation>(turn++ % 5);
    add_both(&Table::add, c);
    c.type = ElementType::uint8;
    c.activation = static_cast<Activation>(turn % 5);
    add_both(&Table::add, c);
  }
  add_both(
      &Table::add,
      {.images = 3, .input = {2, 6, 5, 2}, .filters = 9, .kernel = {3, 3}, .input_grad = false});
  for (const ConvolutionCase& c : winograd_convolutions()) add_both(&Table::add, c);
  // Its weight gradient skips the grad's zeros, over two groups of padded images.
  add_both(&Table::add_aligned, {3, {1, 14, 13, 64}, 52, {1, 2}, {1, 1}, {0, 1, 1, 0}});
  for (const ConvolutionCase& c : recipe_convolutions()) add_both(&Table::add_aligned, c);

  if (!table.takes_differences()) return;
  const ConvolutionCase small = {
      2, {2, 5, 4, 2}, 3, {3, 2}, {2, 1}, {1, 2, 0, 1}, ElementType::float32, Activation::identity};
  table.add(ConvolutionBackward::name, describe(small) + ", by finite differences",
            [=](Trial& trial) { check_convolution_differences(trial, small); });
}

}  // namespace qflint::kernels::cases
