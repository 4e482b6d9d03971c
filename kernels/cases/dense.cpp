// Each layer is checked against what the device itself gave for its neighbour, so tolerances do
// not grow with depth.
#include <numeric>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

struct DenseCase {
  int rows;
  std::vector<int> widths;  ///< The input's, then each layer's.
  Activation hidden = Activation::relu;
  Activation last = Activation::identity;
  bool only_column = false;
  bool parameter_gradients = true;
  int input_begin = 0;
  int input_count = 0;
  Activation input_activation = Activation::identity;

  [[nodiscard]] std::size_t depth() const { return widths.size() - 1; }
  [[nodiscard]] std::size_t size(int columns) const {
    return static_cast<std::size_t>(rows) * columns;
  }
  [[nodiscard]] Activation activation(std::size_t layer) const {
    return layer + 1 == depth() ? last : hidden;
  }
};

std::string describe(const DenseCase& c) {
  std::string text = fmt::format("{} rows of {}", c.rows, c.widths[0]);
  for (std::size_t i = 1; i <= c.depth(); ++i) text += fmt::format("-{}", c.widths[i]);
  text += fmt::format(", {} then {}", name(c.hidden), name(c.last));
  if (c.only_column) text += ", one column";
  if (!c.parameter_gradients) text += ", no parameter gradients";
  if (c.input_count == 0) return text;
  return text + fmt::format(", {} {} inputs from {}", c.input_count, name(c.input_activation),
                            c.input_begin);
}

/// A stack on the device. Its outputs are poison, or else random inputs to a backward pass.
struct DenseStack {
  struct Arrays {
    Array<float> weights, bias, output, grad, weight_gradient, bias_gradient;
  };

  DenseStack(Trial& trial, const DenseCase& c, bool forward)
      : input(trial.input("input", trial.activations(c.size(c.widths[0]), c.input_activation),
                          {c.widths[0]})),
        columns(trial.input("only_column",
                            trial.indices(c.only_column ? c.rows : 0, c.widths.back()))) {
    for (std::size_t i = 0; i < c.depth(); ++i) {
      const int inputs = c.widths[i];
      const int outputs = c.widths[i + 1];
      const double bound = 2 / std::sqrt(inputs);
      const std::string layer = fmt::format("layer {} ", i);
      Arrays& a = arrays.emplace_back();
      a.weights =
          trial.input(layer + "weights",
                      trial.floats(static_cast<std::size_t>(inputs) * outputs, -bound, bound));
      a.bias = trial.input(layer + "bias", trial.floats(outputs));
      a.output = forward
                     ? trial.output(layer + "output", c.size(outputs), {outputs})
                     : trial.input(layer + "output",
                                   trial.activations(c.size(outputs), c.activation(i)), {outputs});
      layers.push_back(
          {inputs, outputs, c.activation(i), a.weights.data(), a.bias.data(), a.output.matrix()});
    }
  }

  void forward(Trial& trial, const DenseCase& c) const {
    trial.run(DenseForward{layers, input.matrix(), c.rows, columns.data()});
  }

  void backward(Trial& trial, const DenseCase& c) {
    for (std::size_t i = 0; i < c.depth(); ++i) {
      const int outputs = layers[i].outputs;
      const std::string layer = fmt::format("layer {} ", i);
      const auto gradient = [&](const char* what, std::size_t rows) {
        return c.parameter_gradients ? trial.output(layer + what, rows * outputs)
                                     : trial.untouched(layer + what, rows * outputs);
      };
      Arrays& a = arrays[i];
      a.grad = i + 1 < c.depth() ? trial.output(layer + "grad", c.size(outputs), {outputs})
                                 : trial.input(layer + "grad", last_grad(trial, c), {outputs});
      a.weight_gradient = gradient("weight_gradient", layers[i].inputs);
      a.bias_gradient = gradient("bias_gradient", 1);
      layers[i].grad = a.grad.matrix();
      layers[i].weight_gradient = a.weight_gradient.data();
      layers[i].bias_gradient = a.bias_gradient.data();
    }
    if (c.input_count > 0) {
      input_grad = trial.output("input_grad", c.size(c.input_count), {c.input_count});
    }
    trial.run(DenseBackward{layers, input.matrix(), c.rows, columns.data(), c.parameter_gradients,
                            input_grad.matrix(), c.input_begin, c.input_count, c.input_activation});
  }

  /// For each value of the last layer, whether `only_column` leaves it out.
  [[nodiscard]] std::vector<bool> left_out(const DenseCase& c) const {
    std::vector<bool> result(c.size(c.widths.back()), c.only_column);
    std::size_t start = 0;
    for (const int column : columns.values()) {
      result[start + column] = false;
      start += c.widths.back();
    }
    return result;
  }

  std::vector<float> last_grad(Trial& trial, const DenseCase& c) const {
    std::vector<float> grad;
    for (const bool zero : left_out(c)) grad.push_back(zero ? 0 : trial.uniform());
    return grad;
  }

  [[nodiscard]] std::vector<double> input_of(std::size_t layer) const {
    return doubles((layer > 0 ? arrays[layer - 1].output : input).values());
  }

  Array<float> input, input_grad;
  Array<std::int32_t> columns;
  std::vector<Arrays> arrays;
  std::vector<DenseLayer> layers;
};

/// f(x W + b).
std::vector<Expected> dense_output(const std::vector<double>& x, const std::vector<double>& w,
                                   const std::vector<double>& b, Activation f,
                                   Precision precision = Precision::fp32) {
  const std::size_t outputs = b.size();
  const std::size_t inputs = w.size() / outputs;
  std::vector<Expected> y;
  for (std::size_t row = 0; row < x.size(); row += inputs) {
    for (std::size_t j = 0; j < outputs; ++j) {
      Sum z;
      z.add(b[j]);
      for (std::size_t k = 0; k < inputs; ++k)
        z.add(product(x[row + k], w[k * outputs + j], precision));
      y.push_back(activated(f, z.total()));
    }
  }
  return y;
}

void check_dense_forward(Trial& trial, const DenseCase& c) {
  const DenseStack stack(trial, c, true);
  stack.forward(trial, c);
  for (std::size_t i = 0; i < c.depth(); ++i) {
    const DenseStack::Arrays& a = stack.arrays[i];
    std::vector<Expected> y =
        dense_output(stack.input_of(i), doubles(a.weights.values()), doubles(a.bias.values()),
                     c.activation(i), trial.precision());
    if (i + 1 == c.depth()) {
      const std::vector<bool> left_out = stack.left_out(c);
      for (std::size_t j = 0; j < y.size(); ++j) y[j].may_be_unwritten = left_out[j];
    }
    expect(a.output, y);
  }
}

void check_dense_backward(Trial& trial, const DenseCase& c) {
  DenseStack stack(trial, c, false);
  stack.backward(trial, c);
  for (std::size_t i = c.depth(); i-- > 0;) {
    const DenseStack::Arrays& a = stack.arrays[i];
    const std::size_t inputs = c.widths[i];
    const std::size_t outputs = c.widths[i + 1];
    const std::vector<double> x = stack.input_of(i);
    const std::vector<double> w = doubles(a.weights.values());
    const std::vector<double> grad = doubles(a.grad.values());
    const Activation f = i > 0 ? c.hidden : c.input_activation;
    const std::size_t begin = i > 0 ? 0 : c.input_begin;
    const std::size_t end = i > 0 ? inputs : begin + c.input_count;

    std::vector<Sum> dw(w.size());
    std::vector<Sum> db(outputs);
    std::vector<Expected> below;
    for (std::size_t row = 0; row < c.size(1); ++row) {
      for (std::size_t j = 0; j < outputs; ++j) {  // A bias is the weight of an input of 1.
        db[j].add(product(1, grad[row * outputs + j], trial.precision()));
      }
      for (std::size_t k = 0; k < inputs; ++k) {
        Sum dx;
        for (std::size_t j = 0; j < outputs; ++j) {
          const double d = grad[row * outputs + j];
          dw[k * outputs + j].add(product(x[row * inputs + k], d, trial.precision()));
          dx.add(product(d, w[k * outputs + j], trial.precision()));
        }
        if (k >= begin && k < end)
          below.push_back(grad_through(f, x[row * inputs + k], dx.total()));
      }
    }
    if (c.parameter_gradients) {
      expect(a.weight_gradient, totals(dw));
      expect(a.bias_gradient, totals(db));
    }
    if (!below.empty()) expect(i > 0 ? stack.arrays[i - 1].grad : stack.input_grad, below);
  }
}

/// Forward then backward on the device, against differences of L = sum of last grad * last z.
void check_dense_differences(Trial& trial, const DenseCase& c) {
  DenseStack stack(trial, c, true);
  stack.forward(trial, c);
  stack.backward(trial, c);

  std::vector<double> input = stack.input_of(0);
  std::vector<std::vector<double>> weights;
  std::vector<std::vector<double>> biases;
  for (const DenseStack::Arrays& a : stack.arrays) {
    weights.push_back(doubles(a.weights.values()));
    biases.push_back(doubles(a.bias.values()));
  }
  const std::vector<float> last_grad = stack.arrays.back().grad.values();
  const auto loss = [&] {
    std::vector<double> x = input;
    for (std::size_t i = 0; i < c.depth(); ++i) {
      const std::vector<Expected> y = dense_output(x, weights[i], biases[i], c.activation(i));
      x.clear();
      for (const Expected& entry : y) x.push_back(entry.value);
    }
    return std::inner_product(x.begin(), x.end(), last_grad.begin(), 0.0);
  };
  for (std::size_t i = 0; i < c.depth(); ++i) {
    expect(stack.arrays[i].weight_gradient, finite_differences(weights[i], loss));
    expect(stack.arrays[i].bias_gradient, finite_differences(biases[i], loss));
  }
  expect(stack.input_grad, finite_differences(input, loss));
}

std::vector<DenseCase> dense_shapes() {
  constexpr auto relu = Activation::relu;
  constexpr auto tanh = Activation::tanh;
  constexpr auto identity = Activation::identity;
  std::vector<DenseCase> shapes = {
      {1, {8, 64, 64, 4}},
      {64, {8, 64, 64, 4}},
      {1, {100, 256, 50}},
      {19, {100, 256, 50}},
      {1, {700, 130, 3}, relu, tanh},
      {7, {700, 130}, relu, relu},
      {33, {301, 330}},  // These two are worth sharing among threads, by columns and by rows.
      {301, {110, 101}, relu, tanh},
      {5, {2100, 10}},
      {9, {300, 530}},       // Large enough to be fetched ahead, in several blocks each way.
      {131, {256, 70}},      // Rows 1 KB apart, which the weight gradient copies.
      {70, {83, 2, 70, 4}},  // Thin, with ragged rows and depths.
      {70, {132, 264, 36}},  // Several tiles each way, with rows that vectors of four divide.
      {2052, {4, 8}},
      {70, {1028, 72, 1028}},  // Too wide for a GPU's stacks: in quads, and then not.
      {35, {1027, 67}},
      {133, {9, 100, 205, 61, 3}},  // Half zeros, which are skipped in ragged blocks.
      {2, {5, 1100, 2}, tanh},
      {33, {300, 33, 9}, tanh, tanh},
      {300, {5, 48, 16}, identity},
      {1100, {3, 7, 2}},
      {1027, {5, 20, 27, 3}},  // Its gradients are summed in parts, on two threads.
      {13, {24, 32, 128, 96, 1}, relu, tanh},
      {3, std::vector<int>(max_dense_layers + 1, 5), tanh}};
  // Every remainder of a tile's rows, and of its columns in steps that no vector's width divides.
  for (int rows = 2; rows <= 16; ++rows) shapes.push_back({rows, {rows + 3, 7 * rows, rows}});
  int turn = 0;
  for (const int rows : {1, 3, 17, 65}) {
    for (const int inputs : {1, 3, 17, 65}) {
      for (const int outputs : {1, 3, 17, 65}) {
        shapes.push_back({rows, {inputs, outputs}, relu, static_cast<Activation>(turn++ % 3)});
      }
    }
  }
  return shapes;
}

/// The last layer gives the bits that it does when the others' outputs are kept.
void check_without_hidden(Trial& trial, const DenseCase& c) {
  DenseStack stack(trial, c, true);
  stack.forward(trial, c);
  const auto output = trial.output("output", c.size(c.widths.back()), {c.widths.back()});
  stack.layers.back().output = output.matrix();
  trial.run(DenseForward{stack.layers, stack.input.matrix(), c.rows, nullptr, false});
  expect_equal(output, stack.arrays.back().output.values());
  for (const float value : output.values()) expect_one("output", std::isfinite(value) ? 1 : 0, {1});
}

}  // namespace

void add_dense(Table& table) {
  for (const DenseCase& c : {DenseCase{257, {3, 17, 5}}, {385, {4, 64, 64, 2}}}) {
    table.add(DenseForward::name, describe(c) + ", keeping no hidden layer",
              [=](Trial& trial) { check_without_hidden(trial, c); });
  }
  const auto add_backward = [&](const DenseCase& c) {
    table.add(DenseBackward::name, describe(c),
              [=](Trial& trial) { check_dense_backward(trial, c); });
  };
  const auto add_both = [&](DenseCase c, int input_count) {
    table.add(DenseForward::name, describe(c),
              [=](Trial& trial) { check_dense_forward(trial, c); });
    c.input_count = input_count;
    add_backward(c);
  };
  for (const Activation f : {Activation::elu, Activation::leaky_relu}) {
    for (const int rows : {1, 37})
      add_both({rows, {40, 128, 70, 2}, f, f, false, true, 0, 0, f}, 40);
  }
  for (DenseCase c : dense_shapes()) {
    c.input_activation = c.last;
    add_both(c, c.widths[0]);
    if (c.depth() == 1 && c.rows != 17) continue;
    c.only_column = true;
    add_both(c, c.depth() == 1 ? c.widths[0] : 0);
  }
  for (const Activation f : fusable_activations) {
    for (const bool gradients : {false, true}) {
      add_backward({17, {52, 65, 1}, f, Activation::identity, false, gradients, 48, 4, f});
      add_backward({3, {70, 17}, f, Activation::identity, true, gradients, 3, 65, f});
    }
    if (!table.takes_differences()) continue;
    const DenseCase small = {.rows = 5, .widths = {3, 17, 6, 4}, .hidden = f, .input_count = 3};
    table.add(DenseBackward::name, describe(small) + ", by finite differences",
              [=](Trial& trial) { check_dense_differences(trial, small); });
  }
}

}  // namespace qflint::kernels::cases
