#include <algorithm>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// About half of the values reach a limit.
void check_rescale(Trial& trial, int rows, int width, bool backward) {
  const std::vector<float> x = trial.floats(static_cast<std::size_t>(rows) * width, -3, 3);
  const std::vector<float> grad = trial.floats(x.size());
  const std::vector<float> mean = trial.floats(width);
  const std::vector<float> scale = trial.floats(width, -2, 2);
  const std::vector<float> low = trial.floats(width, -2, -0.5);
  const std::vector<float> high = trial.floats(width, 0.5, 2);
  const Rescaling by = {trial.input("mean", mean).data(), trial.input("scale", scale).data(),
                        trial.input("low", low).data(), trial.input("high", high).data()};

  std::vector<float> y;
  std::vector<Expected> outputs;
  std::vector<Expected> grads;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const std::size_t k = i % width;
    const double z = (double{x[i]} - mean[k]) * scale[k];
    outputs.push_back(within(2, std::clamp<double>(z, low[k], high[k])));
    y.push_back(static_cast<float>(outputs.back().value));
    const bool held = y.back() == low[k] || y.back() == high[k];
    grads.push_back(within(1, held ? 0 : double{grad[i]} * scale[k]));
  }
  const auto result = trial.output(backward ? "input_grad" : "output", x.size());
  if (backward) {
    trial.run(RescaleBackward{rows, width, by, trial.input("output", y).data(),
                              trial.input("grad", grad).data(), result.data()});
  } else {
    trial.run(RescaleForward{rows, width, by, trial.input("input", x).data(), result.data()});
  }
  expect(result, backward ? grads : outputs);
}

}  // namespace

void add_rescale(Table& table) {
  for (const bool backward : {false, true}) {
    for (const auto& size : {std::array{1, 1}, {3, 17}, {65, 3}, {40, 130}}) {
      table.add(backward ? RescaleBackward::name : RescaleForward::name,
                fmt::format("{} rows of {}", size[0], size[1]),
                [=](Trial& trial) { check_rescale(trial, size[0], size[1], backward); });
    }
  }
}

}  // namespace qflint::kernels::cases
