#include "cli/plot/axis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace qflint::cli {
namespace {

/// The exponent of the leading digit.
int magnitude(double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9)); }

double round_step(double rough) {
  const double power = std::pow(10.0, magnitude(rough));
  const double digit = rough / power;
  return power * (digit < 1.5 ? 1 : digit < 3.2 ? 2 : digit < 7.1 ? 5 : 10);
}

/// All of an axis's labels have one unit, and as many digits as tell them apart: 0.25, 20k, 1.5M,
/// 2e-6.
std::string tick_label(double value, double step, double largest) {
  if (value == 0) return "0";
  const char* sign = value < 0 ? "−" : "";
  const int top = magnitude(largest);
  const int exponent = top < -3 || top >= 12 ? top : top < 4 ? 0 : top / 3 * 3;
  const std::string unit = exponent == 0   ? ""
                           : exponent == 3 ? "k"
                           : exponent == 6 ? "M"
                           : exponent == 9 ? "G"
                                           : fmt::format("e{}", exponent);
  return fmt::format("{}{:.{}f}{}", sign, std::abs(value) / std::pow(10.0, exponent),
                     std::max(0, exponent - magnitude(step)), unit);
}

}  // namespace

Axis::Axis(double least, double most, int intervals) {
  const double size = std::max(std::abs(least), std::abs(most));
  if (most - least <= std::max(1e-9 * size, 1e-100)) {  // A constant series.
    const double margin = size > 1e-100 ? size / 10 : 1;
    least -= margin;
    most += margin;
  }
  const double step = round_step((most - least) / intervals);
  const auto first = static_cast<std::int64_t>(std::floor(least / step + 0.2));
  const auto last = static_cast<std::int64_t>(std::ceil(most / step - 0.2));
  low = std::min(least, static_cast<double>(first) * step);
  high = std::max(most, static_cast<double>(last) * step);
  const double largest = step * static_cast<double>(std::max(std::abs(first), std::abs(last)));
  for (std::int64_t i = first; i <= last; ++i) {
    const double value = static_cast<double>(i) * step;
    ticks.push_back({value, tick_label(value, step, largest)});
  }
}

}  // namespace qflint::cli
