// Double-precision answers, each with the error that correct float arithmetic could have.
#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "kernels/math/philox.h"
#include "qflint/settings.hpp"

namespace qflint::kernels::cases {

/// The spacing of floats at 1: twice the most that one rounding changes a value, relatively.
inline constexpr double ulp = 0x1p-23;

struct Expected {
  double value = 0;
  double tolerance = 0;
  bool may_be_unwritten = false;
};

/// Throws at the first value that is not within its tolerance. NaN never is.
void expect(const std::string& name, const std::vector<double>& got,
            const std::vector<Expected>& expected);

/// A value that takes a few roundings.
inline Expected within(double ulps, double value) { return {value, ulps * ulp * std::abs(value)}; }

/// The nearest value that has no more significant bits than an operand of this precision.
double rounded(double value, Precision precision);

/// x * w, from a device that may or may not first round each to its precision.
inline Expected product(double x, double w, Precision precision) {
  if (precision == Precision::fp32) return {x * w};
  // A byte over 255 is itself rounded to a float first, which can tip a near tie.
  const auto error = [&](double v) {
    const double distance = std::abs(v - rounded(v, precision));
    return distance == 0 ? 0 : distance + 2 * ulp * std::abs(v);
  };
  return {x * w, std::abs(x) * error(w) + std::abs(w) * error(x) + error(x) * error(w)};
}

/// A sum that a device may take in any order. Its n roundings are each at most half an ulp of the
/// sum of the magnitudes, and add up like a random walk.
class Sum {
 public:
  void add(double term) {
    value_ += term;
    magnitude_ += std::abs(term);
    ++terms_;
  }
  /// With a term that is itself inexact.
  void add(Expected term) {
    add(term.value);
    inherited_ += term.tolerance;
  }
  [[nodiscard]] Expected total() const {
    return {value_, inherited_ + (2 + std::sqrt(terms_)) * ulp * magnitude_};
  }

 private:
  double value_ = 0;
  double magnitude_ = 0;
  double terms_ = 0;
  double inherited_ = 0;
};

std::vector<Expected> totals(const std::vector<Sum>& sums);
Expected scaled(Expected x, double factor);
inline Expected times(Expected a, Expected b) {
  return {a.value * b.value, std::abs(a.value) * b.tolerance + std::abs(b.value) * a.tolerance +
                                 ulp * std::abs(a.value * b.value)};
}

inline constexpr std::array fusable_activations = {Activation::identity, Activation::relu,
                                                   Activation::tanh, Activation::elu,
                                                   Activation::leaky_relu};

/// f(z).
Expected activated(Activation f, Expected z);
/// dL/dz from dL/dy. `saved` is y = f(z) if f is fusable, and otherwise z.
Expected grad_through(Activation f, double saved, Expected gradient);

/// tau * online + (1 - tau) * target, and exactly `online` if tau is 1.
std::vector<Expected> blended(const std::vector<float>& target, const std::vector<float>& online,
                              double tau);

/// The gradient of `loss`, which reads `values`, by central differences.
std::vector<Expected> finite_differences(std::vector<double>& values,
                                         const std::function<double()>& loss);

/// floor(count * (x:y) / 2^64).
int drawn_index(RandomBits bits, int count);

/// Box and Muller's transform of the top 24 bits of x and y.
Expected drawn_normal(RandomBits bits);

inline std::vector<double> doubles(const std::vector<float>& values) {
  return {values.begin(), values.end()};
}

const char* name(Activation f);

}  // namespace qflint::kernels::cases
