#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

struct PoolCase {
  int images, height, width, channels;
  std::array<int, 2> kernel, stride;
  std::array<int, 4> pad;  ///< Top, bottom, left and right.

  [[nodiscard]] ConvolutionShape shape() const {
    return {.planes = 1,
            .height = height,
            .width = width,
            .channels = channels,
            .filters = channels,
            .kernel_height = kernel[0],
            .kernel_width = kernel[1],
            .stride_y = stride[0],
            .stride_x = stride[1],
            .pad_top = pad[0],
            .pad_left = pad[2],
            .output_height = (height + pad[0] + pad[1] - kernel[0]) / stride[0] + 1,
            .output_width = (width + pad[2] + pad[3] - kernel[1]) / stride[1] + 1};
  }
};

/// Inputs of a few negative levels, so that most windows have a tie and zeros would beat them all.
struct Pooled {
  Pooled(Trial& trial, const PoolCase& c) {
    const ConvolutionShape shape = c.shape();
    for (const int level : trial.indices(c.images * shape.input_size(), 5)) {
      input.push_back(-1.0F - static_cast<float>(level));
    }
    for (int i = 0; i < c.images * shape.output_pixels() * c.channels; ++i) {
      const int pixel = i / c.channels % shape.output_pixels();
      const int image = i / c.channels / shape.output_pixels();
      output.push_back(-INFINITY);
      choices.push_back(0);
      sources.push_back(0);
      for (int tap = 0; tap < c.kernel[0] * c.kernel[1]; ++tap) {
        const int y = pixel / shape.output_width * c.stride[0] + tap / c.kernel[1] - c.pad[0];
        const int x = pixel % shape.output_width * c.stride[1] + tap % c.kernel[1] - c.pad[2];
        const int at = ((image * c.height + y) * c.width + x) * c.channels + i % c.channels;
        if (y < 0 || y >= c.height || x < 0 || x >= c.width || input[at] <= output[i]) continue;
        output[i] = input[at];
        choices[i] = static_cast<float>(tap);
        sources[i] = at;
      }
    }
  }

  std::vector<float> input, output, choices;
  std::vector<int> sources;
};

void check_max_pool_forward(Trial& trial, const PoolCase& c) {
  const Pooled expected(trial, c);
  const auto output = trial.output("output", expected.output.size());
  const auto choices = trial.output("choices", c.images > 1 ? expected.output.size() : 0);
  trial.run(MaxPoolForward{c.shape(), c.images, trial.input("input", expected.input).data(),
                           output.data(), choices.data()});
  expect_equal(output, expected.output);
  if (c.images > 1) expect_equal(choices, expected.choices);
}

void check_max_pool_backward(Trial& trial, const PoolCase& c) {
  const Pooled pooled(trial, c);
  const std::vector<float> grad = trial.floats(pooled.output.size());
  const auto input_grad = trial.output("input_grad", pooled.input.size());
  trial.run(MaxPoolBackward{c.shape(), c.images, trial.input("choices", pooled.choices).data(),
                            trial.input("output_grad", grad).data(), input_grad.data()});
  std::vector<Sum> expected(pooled.input.size());
  for (std::size_t i = 0; i < grad.size(); ++i) expected[pooled.sources[i]].add(grad[i]);
  expect(input_grad, totals(expected));
}

}  // namespace

void add_max_pool(Table& table) {
  for (const PoolCase& c : {PoolCase{1, 1, 1, 1, {1, 1}, {1, 1}, {}},
                            {3, 7, 6, 3, {2, 2}, {2, 2}, {}},
                            {2, 9, 8, 17, {3, 3}, {2, 2}, {1, 1, 0, 1}},
                            {1, 5, 11, 16, {2, 3}, {1, 4}, {1, 0, 2, 2}},
                            {2, 3, 2, 65, {5, 4}, {1, 1}, {4, 4, 3, 3}},
                            {9, 21, 21, 32, {3, 3}, {2, 2}, {1, 1, 1, 1}}}) {
    const std::string text = fmt::format("{} of {}x{}x{}, under {}x{}", c.images, c.height, c.width,
                                         c.channels, c.kernel[0], c.kernel[1]);
    table.add(MaxPoolForward::name, text, [=](Trial& trial) { check_max_pool_forward(trial, c); });
    table.add(MaxPoolBackward::name, text,
              [=](Trial& trial) { check_max_pool_backward(trial, c); });
  }
}

}  // namespace qflint::kernels::cases
