#include "nn/layers/window.h"

#include <algorithm>

namespace qflint::layers {
namespace {

struct Axis {
  int before;   ///< The padding before the first input.
  int outputs;  ///< 0 if the kernel does not fit.
};

/// `axis` is 0 for rows and 1 for columns.
Axis fit_axis(const Convolution& settings, std::size_t axis, int size) {
  const int kernel = settings.kernel[axis];
  const int stride = settings.stride[axis];
  if (settings.padding == Padding::same) {
    const int outputs = kernels::divide_up(size, stride);
    return {std::max((outputs - 1) * stride + kernel - size, 0) / 2, outputs};
  }
  const std::vector<int>& pad = settings.pad;
  const int before = pad.empty() ? 0 : pad[axis * pad.size() / 2];
  const int after = pad.size() == 4 ? pad[2 * axis + 1] : before;
  const int slack = size + before + after - kernel;
  return {before, slack < 0 ? 0 : slack / stride + 1};
}

}  // namespace

void declare_window(Settings& list, Convolution& settings) {
  list.add("kernel", settings.kernel, {1, 256}, 2, "One size, or height and width.");
  list.add("stride", settings.stride, {1, 256}, 2, "One stride, or down and across.");
  list.add_choice(
      "padding", settings.padding, {"valid", "same"},
      "`same` gives ceil(size / stride) outputs; an odd cell of padding goes at the end.");
  list.add("pad", settings.pad, {0, 256}, 4,
           "Explicit padding: [all], [rows, columns] or [top, bottom, left, right].");
}

kernels::ConvolutionShape fit_window(Convolution& settings, const ValueShape& input) {
  require(!settings.kernel.empty() && !settings.stride.empty(),
          "it needs a kernel size and a stride");
  require(settings.pad.size() != 3, "pad has 1, 2 or 4 numbers, not 3");
  require(settings.pad.empty() || settings.padding == Padding::valid,
          "it has both `same` padding and an explicit pad");
  settings.kernel = {settings.kernel.front(), settings.kernel.back()};
  settings.stride = {settings.stride.front(), settings.stride.back()};
  const Axis rows = fit_axis(settings, 0, input.height);
  const Axis columns = fit_axis(settings, 1, input.width);
  require(rows.outputs > 0 && columns.outputs > 0, "the {}x{} kernel does not fit its {}x{} input",
          settings.kernel[0], settings.kernel[1], input.height, input.width);

  const double padded = input.depth() *
                        (1.0 * rows.outputs * settings.stride[0] + settings.kernel[0]) *
                        (1.0 * columns.outputs * settings.stride[1] + settings.kernel[1]);
  require(1.0 * rows.outputs * columns.outputs * settings.filters <= max_values &&
              padded <= 4 * max_values,
          "it is too large: a layer holds at most {} values for each example", max_values);
  const kernels::ConvolutionShape shape = {.planes = input.planes,
                                           .height = input.height,
                                           .width = input.width,
                                           .channels = input.channels,
                                           .filters = settings.filters,
                                           .kernel_height = settings.kernel[0],
                                           .kernel_width = settings.kernel[1],
                                           .stride_y = settings.stride[0],
                                           .stride_x = settings.stride[1],
                                           .pad_top = rows.before,
                                           .pad_left = columns.before,
                                           .output_height = rows.outputs,
                                           .output_width = columns.outputs};
  settings.padding = Padding::valid;
  settings.pad = {rows.before, shape.with_padding().height - input.height - rows.before,
                  columns.before, shape.with_padding().width - input.width - columns.before};
  return shape;
}

}  // namespace qflint::layers
