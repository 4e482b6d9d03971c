#include <algorithm>
#include <numeric>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// One row's n, and its moments.
struct Standardised {
  explicit Standardised(std::span<const double> x) {
    const auto width = static_cast<double>(x.size());
    const double centre = std::accumulate(x.begin(), x.end(), 0.0) / width;
    double variance = 0;
    for (const double value : x) {
      variance += (value - centre) * (value - centre) / width;
      spread = std::max(spread, std::abs(value - x[0]));
    }
    mean = centre - x[0];
    scale = 1 / std::sqrt(variance + 1e-5);
    // The mean is a sum of terms as large as the spread, and each n inherits its error.
    rounding = (4 + std::sqrt(width)) * ulp;
    for (const double value : x) {
      const double exact = (value - centre) * scale;
      n.push_back({exact, rounding * (spread * scale + std::abs(exact))});
    }
  }

  double mean, scale, rounding, spread = 0;
  std::vector<Expected> n;
};

/// Some rows are far from zero, some are constant, and some start with an outlier.
std::vector<float> rows_to_normalise(Trial& trial, int rows, int width) {
  std::vector<float> x;
  for (int row = 0; row < rows; ++row) {
    const float offset = row % 3 == 1 ? 1e4F * trial.uniform() : 0;
    for (int i = 0; i < width; ++i) x.push_back(offset + (row % 9 == 4 ? 0 : trial.uniform()));
    if (row % 7 == 6) x[row * width] += 50;
  }
  return x;
}

void check_layer_norm_forward(Trial& trial, Activation f, int rows, int width) {
  const auto input = trial.input("input", rows_to_normalise(trial, rows, width));
  const std::vector<float> weight = trial.floats(width, -2, 2);
  const std::vector<float> bias = trial.floats(width);
  const auto output = trial.output("output", rows * width);
  const auto moments = trial.output("moments", 2 * rows);
  trial.run(LayerNormForward{f, rows, width, input.data(), trial.input("weight", weight).data(),
                             trial.input("bias", bias).data(), output.data(),
                             reinterpret_cast<RowMoments*>(moments.data())});

  const std::vector<double> x = doubles(input.values());
  std::vector<Expected> y;
  std::vector<Expected> expected_moments;
  for (int row = 0; row < rows; ++row) {
    const Standardised own({&x[row * width], static_cast<std::size_t>(width)});
    expected_moments.push_back({own.mean, own.rounding * own.spread});
    expected_moments.push_back({own.scale, own.rounding * own.scale});
    for (int i = 0; i < width; ++i) {
      Sum z;
      z.add(times(own.n[i], {weight[i]}));
      z.add(bias[i]);
      y.push_back(activated(f, z.total()));
    }
  }
  expect(output, y);
  expect(moments, expected_moments);
}

void check_layer_norm_backward(Trial& trial, int rows, int width) {
  const auto input = trial.input("input", rows_to_normalise(trial, rows, width));
  const std::vector<double> x = doubles(input.values());
  const std::vector<float> weight = trial.floats(width, -2, 2);
  const std::vector<float> grad = trial.floats(x.size());
  std::vector<RowMoments> moments;
  std::vector<Expected> dx;
  std::vector<Sum> dweight(width);
  std::vector<Sum> dbias(width);
  for (int row = 0; row < rows; ++row) {
    const Standardised own({&x[row * width], static_cast<std::size_t>(width)});
    moments.push_back({static_cast<float>(own.mean), static_cast<float>(own.scale)});
    const auto g = [&](int i) { return times({grad[row * width + i]}, {weight[i]}); };
    Sum g_sum;
    Sum gn_sum;
    for (int i = 0; i < width; ++i) {
      g_sum.add(g(i));
      gn_sum.add(times(g(i), own.n[i]));
      dweight[i].add(times({grad[row * width + i]}, own.n[i]));
      dbias[i].add(grad[row * width + i]);
    }
    for (int i = 0; i < width; ++i) {
      Sum sum;
      sum.add(g(i));
      sum.add(scaled(g_sum.total(), -1.0 / width));
      sum.add(times(own.n[i], scaled(gn_sum.total(), -1.0 / width)));
      dx.push_back(scaled(sum.total(), own.scale));
    }
  }

  // Each half by itself, since either may be left out.
  const auto input_grad = trial.output("input_grad", x.size());
  const auto weight_gradient = trial.output("weight_gradient", width);
  const auto bias_gradient = trial.output("bias_gradient", width);
  LayerNormBackward op = {rows,
                          width,
                          input.data(),
                          trial.input("weight", weight).data(),
                          trial.input("moments", moments).data(),
                          trial.input("grad", grad).data(),
                          input_grad.data(),
                          nullptr,
                          nullptr};
  trial.run(op);
  op.input_grad = nullptr;
  op.weight_gradient = weight_gradient.data();
  op.bias_gradient = bias_gradient.data();
  trial.run(op);
  expect(input_grad, dx);
  expect(weight_gradient, totals(dweight));
  expect(bias_gradient, totals(dbias));
}

/// Forward then backward on the device, against differences of L = sum of grad * z.
void check_layer_norm_differences(Trial& trial, int rows, int width) {
  const auto input = trial.input("input", trial.floats(rows * width));
  const auto weight = trial.input("weight", trial.floats(width));
  const auto grad = trial.input("grad", trial.floats(rows * width));
  const auto moments = trial.output<RowMoments>("moments", rows);
  const auto input_grad = trial.output("input_grad", rows * width);
  const auto weight_gradient = trial.output("weight_gradient", width);
  trial.run(LayerNormForward{Activation::identity, rows, width, input.data(), weight.data(),
                             weight.data(), trial.output("output", rows * width).data(),
                             moments.data()});
  trial.run(LayerNormBackward{rows, width, input.data(), weight.data(), moments.data(), grad.data(),
                              input_grad.data(), weight_gradient.data(),
                              trial.output("bias_gradient", width).data()});

  std::vector<double> x = doubles(input.values());
  std::vector<double> w = doubles(weight.values());
  const std::vector<float> dz = grad.values();
  const auto loss = [&] {
    double sum = 0;
    for (int row = 0; row < rows; ++row) {
      const Standardised own({&x[row * width], static_cast<std::size_t>(width)});
      for (int i = 0; i < width; ++i) sum += dz[row * width + i] * own.n[i].value * w[i];
    }
    return sum;
  };
  expect(input_grad, finite_differences(x, loss));
  expect(weight_gradient, finite_differences(w, loss));
}

}  // namespace

void add_layer_norm(Table& table) {
  int turn = 0;
  for (const auto& size : {std::array{1, 2},
                           {1, 65},
                           {5, 3},
                           {17, 16},
                           {33, 17},
                           {64, 64},
                           {1100, 7},
                           {131, 1031},
                           {1537, 41}}) {
    const Activation f = fusable_activations[turn++ % fusable_activations.size()];
    const std::string text = fmt::format("{} rows of {}", size[0], size[1]);
    table.add(LayerNormForward::name, fmt::format("{}, {}", text, name(f)),
              [=](Trial& trial) { check_layer_norm_forward(trial, f, size[0], size[1]); });
    table.add(LayerNormBackward::name, text,
              [=](Trial& trial) { check_layer_norm_backward(trial, size[0], size[1]); });
  }
  table.add(LayerNormBackward::name, "19 rows of 21, by finite differences",
            [](Trial& trial) { check_layer_norm_differences(trial, 19, 21); });
}

}  // namespace qflint::kernels::cases
