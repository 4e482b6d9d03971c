#include "kernels/cases/reference.h"

#include <algorithm>
#include <bit>
#include <numbers>

#include "core/require.h"

namespace qflint::kernels::cases {

void expect(const std::string& name, const std::vector<double>& got,
            const std::vector<Expected>& expected) {
  if (got.size() != expected.size()) {
    fail("{} has {} values, but its reference has {}", name, got.size(), expected.size());
  }
  for (std::size_t i = 0; i < got.size(); ++i) {
    const auto [value, tolerance, may_be_unwritten] = expected[i];
    if (std::abs(got[i] - value) <= tolerance || (may_be_unwritten && std::isnan(got[i]))) continue;
    fail("{}[{}] of {}: got {:.9g}, expected {:.9g}, tolerance {:.3g}", name, i, got.size(), got[i],
         value, tolerance);
  }
}

double rounded(double value, Precision precision) {
  if (precision == Precision::fp32) return value;
  const int dropped = 53 - (precision == Precision::bf16 ? 8 : 11);
  const std::uint64_t half = std::uint64_t{1} << (dropped - 1);
  return std::bit_cast<double>((std::bit_cast<std::uint64_t>(value) + half) >> dropped << dropped);
}

std::vector<Expected> totals(const std::vector<Sum>& sums) {
  std::vector<Expected> result;
  result.reserve(sums.size());
  for (const Sum& sum : sums) result.push_back(sum.total());
  return result;
}

Expected scaled(Expected x, double factor) {
  return {x.value * factor, (x.tolerance + 2 * ulp * std::abs(x.value)) * std::abs(factor)};
}

namespace {

/// y = z gate(z), for GELU and SiLU.
double gated(Activation f, double z) {
  return z *
         (f == Activation::gelu ? std::erfc(-z / std::numbers::sqrt2) / 2 : 1 / (1 + std::exp(-z)));
}

bool is_gated(Activation f) { return f == Activation::gelu || f == Activation::silu; }

}  // namespace

// Only the gated ones are steeper than 1. Vector libraries promise tanh and exp to 4 ulps.
Expected activated(Activation f, Expected z) {
  if (is_gated(f)) return {gated(f, z.value), 1.13 * z.tolerance + 4 * ulp * std::abs(z.value)};
  if (f == Activation::tanh) return {std::tanh(z.value), z.tolerance + 4 * ulp};
  if (f == Activation::identity || z.value >= 0) return z;
  if (f == Activation::relu) return {0, std::max(0.0, z.value + z.tolerance)};
  const Expected y = within(4, f == Activation::elu ? std::expm1(z.value) : 0.01 * z.value);
  return {y.value, y.tolerance + z.tolerance};
}

Expected grad_through(Activation f, double saved, Expected gradient) {
  const auto times = [&](double slope, double ulps) -> Expected {
    return {gradient.value * slope, gradient.tolerance + ulps * ulp * std::abs(gradient.value)};
  };
  constexpr double step = 1e-6;
  if (is_gated(f)) return times((gated(f, saved + step) - gated(f, saved - step)) / (2 * step), 16);
  if (f == Activation::tanh) return times(1 - saved * saved, 2);
  if (f == Activation::identity || saved > 0) return gradient;
  if (f == Activation::relu) return {};
  return times(f == Activation::elu ? saved + 1 : 0.01, 2);
}

std::vector<Expected> blended(const std::vector<float>& target, const std::vector<float>& online,
                              double tau) {
  std::vector<Expected> result(target.size());
  for (std::size_t i = 0; i < result.size(); ++i) {
    Sum sum;
    sum.add(tau * online[i]);
    sum.add((1 - tau) * target[i]);
    result[i] = tau == 1 ? Expected{online[i]} : sum.total();
  }
  return result;
}

std::vector<Expected> finite_differences(std::vector<double>& values,
                                         const std::function<double()>& loss) {
  constexpr double step = 1e-6;
  std::vector<Expected> gradient;
  double largest = 0;
  for (double& value : values) {
    const double saved = value;
    value = saved + step;
    const double above = loss();
    value = saved - step;
    const double below = loss();
    value = saved;
    gradient.push_back({(above - below) / (2 * step)});
    largest = std::max(largest, std::abs(gradient.back().value));
  }
  // The device's side is a forward and a backward pass through a few short sums.
  for (Expected& entry : gradient) entry.tolerance = 64 * ulp * largest;
  return gradient;
}

int drawn_index(RandomBits bits, int count) {
  const __uint128_t fraction = std::uint64_t{bits.x} << 32 | bits.y;
  return static_cast<int>(fraction * count >> 64);
}

// Most of the error is the rounding of an angle of up to 2 pi.
Expected drawn_normal(RandomBits bits) {
  const double radius = std::sqrt(-2 * std::log1p(-std::ldexp(bits.x >> 8, -24)));
  return {radius * std::cos(2 * std::numbers::pi * std::ldexp(bits.y >> 8, -24)), 8 * ulp * radius};
}

const char* name(Activation f) {
  constexpr std::array names = {"identity", "relu", "tanh", "elu", "leaky_relu", "gelu", "silu"};
  return names.at(static_cast<std::size_t>(f));
}

}  // namespace qflint::kernels::cases
