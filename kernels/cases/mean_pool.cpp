#include "kernels/cases/sentences.h"

namespace qflint::kernels::cases {
namespace {

void check_mean_pool_forward(Trial& trial, TextShape shape) {
  const std::size_t width = shape.width;
  const Text text(trial, shape.rows, shape.steps);
  const std::vector<float> input = text.floats(width);
  const auto output = trial.output("output", shape.rows * width);
  trial.run(MeanPoolForward{text.sentences(), shape.width, trial.input("input", input).data(),
                            output.data()});

  std::vector<Sum> expected(shape.rows * width);
  for (std::size_t i = 0; i < input.size(); ++i) {
    if (text.token(i / width) == padding_token) continue;
    const std::size_t row = i / width / shape.steps;
    expected[row * width + i % width].add(static_cast<double>(input[i]) / text.length(row));
  }
  expect(output, totals(expected));
}

void check_mean_pool_backward(Trial& trial, TextShape shape) {
  const std::size_t width = shape.width;
  const Text text(trial, shape.rows, shape.steps);
  const std::vector<float> grad = trial.floats(shape.rows * width);
  const auto input_grad = trial.output("input_grad", text.positions() * width);
  trial.run(MeanPoolBackward{text.sentences(), shape.width, trial.input("output_grad", grad).data(),
                             input_grad.data()});

  std::vector<Expected> expected(text.positions() * width, unwritten);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (text.token(i / width) == padding_token) continue;
    const std::size_t row = i / width / shape.steps;
    expected[i] = scaled({grad[row * width + i % width]}, 1.0 / text.length(row));
  }
  expect(input_grad, expected);
}

}  // namespace

void add_mean_pool(Table& table) {
  for (const TextShape shape : text_shapes) {
    table.add(MeanPoolForward::name, shape.name(),
              [=](Trial& trial) { check_mean_pool_forward(trial, shape); });
    table.add(MeanPoolBackward::name, shape.name(),
              [=](Trial& trial) { check_mean_pool_backward(trial, shape); });
  }
}

}  // namespace qflint::kernels::cases
