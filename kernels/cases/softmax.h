// A softmax in double precision, for the cases that need one.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "kernels/cases/trial.h"
#include "kernels/ops/expected_values.h"

namespace qflint::kernels::cases {

/// Of values / temperature. One that a mask forbids has -infinity.
inline std::vector<double> log_softmax_of(std::span<const float> values, double temperature = 1,
                                          const std::uint8_t* mask = nullptr) {
  std::vector<double> logits(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    logits[i] = mask != nullptr && mask[i] == 0 ? -HUGE_VAL : values[i] / temperature;
  }
  const double top = std::ranges::max(logits);
  double sum = 0;
  for (const double logit : logits) sum += std::exp(logit - top);
  for (double& logit : logits) logit -= top + std::log(sum);
  return logits;
}

/// The roundings of a float's log p: a few of its own size, and those of a sum of `count` terms.
inline Expected log_probability_of(double log_p, std::size_t count) {
  return {log_p, ulp * (3 * std::abs(log_p) + 8 + std::sqrt(static_cast<double>(count)))};
}

inline Expected probability_of(double log_p, std::size_t count) {
  const double p = std::exp(log_p);
  return {p, p == 0 ? 0 : p * log_probability_of(log_p, count).tolerance + 1e-37};
}

inline Expected atom_value(const Atoms& atoms, int i) {
  const double range = double{atoms.high} - atoms.low;
  return {atoms.low + i * range / (atoms.count - 1), 2 * ulp * (range + std::abs(atoms.low))};
}

inline Expected mean_of(const Atoms& atoms, std::span<const float> values) {
  const std::vector<double> log_p = log_softmax_of(values);
  Sum mean;
  for (int i = 0; i < atoms.count; ++i) {
    mean.add(atoms.categorical ? times(probability_of(log_p[i], atoms.count), atom_value(atoms, i))
                               : Expected{double{values[i]} / atoms.count});
  }
  return mean.total();
}

template <class T>
std::span<const T> row_in(const std::vector<T>& values, std::size_t row, std::size_t width) {
  return std::span(values).subspan(row * width, width);
}

/// An array for the operation to read, or null if it is not wanted.
template <class T>
const T* given_if(bool wanted, Trial& trial, const char* name, const std::vector<T>& values) {
  return wanted ? trial.input(name, values).data() : nullptr;
}

}  // namespace qflint::kernels::cases
