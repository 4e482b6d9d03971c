#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// The last gradient is as large as the rest together, so that a dropped tail shows at any size.
void check_clip(Trial& trial, std::size_t size, double magnitude, double share_of_norm) {
  std::vector<float> values = trial.floats(size, -magnitude, magnitude);
  values.back() = static_cast<float>(magnitude * std::sqrt(static_cast<double>(size) / 3));
  Sum squares;
  for (const double value : values) squares.add(value * value);
  const Expected sum = squares.total();
  const double norm = std::sqrt(sum.value);
  const float max_norm = norm > 0 ? static_cast<float>(share_of_norm * norm) : 1;

  const auto scale = trial.output("scale", 1);
  trial.run(ClipGradient{trial.input("gradients", values).data(), size, max_norm, scale.data()});

  const double ratio = max_norm / (norm + 1e-6);
  expect(scale, {ratio > 1 ? Expected{1} : within(3 + sum.tolerance / sum.value / ulp, ratio)});
}

}  // namespace

void add_clip_gradient(Table& table) {
  const auto add = [&](const char* what, int size, double magnitude, double share_of_norm) {
    table.add(ClipGradient::name, fmt::format("{} gradients, {}", size, what),
              [=](Trial& trial) { check_clip(trial, size, magnitude, share_of_norm); });
  };
  for (const int size : array_sizes) add("clipped", size, 1, 0.3);
  add("within the limit", 65, 1, 2);
  add("as small as the 1e-6", 17, 1e-6, 0.5);
  add("all zero", 17, 0, 1);
}

}  // namespace qflint::kernels::cases
