// A random batch of a stochastic policy, and its distribution in double precision. That of a choice
// is always one softmax over every action, however many factors there are.
#pragma once

#include <algorithm>
#include <numbers>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {

struct PolicyShape {
  int rows;
  int size;  ///< Of real values, or 0.
  std::vector<int> factors;
  bool masked = false;

  [[nodiscard]] std::string name() const {
    std::string text = fmt::format("{} rows of {}", rows, size > 0 ? "real values" : "choices");
    for (const int extent : size > 0 ? std::vector{size} : factors)
      text += fmt::format(" {}", extent);
    return text + (masked ? ", masked" : "");
  }
};

inline std::vector<PolicyShape> policy_shapes() {
  return {{1, 0, {1}},        {3, 0, {2}},           {17, 0, {5}},
          {65, 0, {3, 1, 4}}, {5, 0, {70}},          {600, 0, {2}},
          {33, 0, {6}, true}, {18, 0, {2, 3}, true}, {9, 0, {2, 2, 2, 2, 2, 2}},
          {1, 1, {}},         {17, 3, {}},           {3, 33, {}},
          {600, 2, {}}};
}

struct RandomPolicy {
  RandomPolicy(Trial& trial, const PolicyShape& given) : shape(given) {
    head.factors.count = static_cast<int>(shape.factors.size());
    std::ranges::copy(shape.factors, head.factors.sizes);
    head.width = shape.size + head.factors.inputs();
    count = head.factors.outputs();
    const std::size_t rows = shape.rows;
    const std::vector<float> floats = trial.floats(rows * head.width, -2, 2);
    const std::vector<float> deviations = trial.floats(shape.size, -1, 0.5);
    outputs = doubles(floats);
    log_std = doubles(deviations);
    head.outputs = trial.input("outputs", floats).data();
    head.log_std = trial.input("log_std", deviations).data();
    masks = trial.bytes(shape.masked ? rows * count : 0, 2);
    for (std::size_t row = 0; shape.masked && row < rows; ++row) {
      masks[row * count + trial.index(count)] = 1;
    }
  }

  /// Random actions, some of which their masks forbid. The store has the rows backwards.
  TakenActions take_actions(Trial& trial) {
    std::vector<std::int32_t> slots;
    std::vector<std::uint8_t> stored_masks;
    for (int slot = shape.rows - 1; slot >= 0; --slot) {
      slots.push_back(slot);
      for (int i = 0; shape.masked && i < count; ++i)
        stored_masks.push_back(masks[slot * count + i]);
    }
    choices = trial.indices(shape.rows, count);
    for (int row = 0; shape.masked && row < shape.rows; ++row)
      masks[row * count + choices[row]] = 1;
    for (int i = 0; i < shape.rows * shape.size; ++i) {
      values.push_back(static_cast<float>(outputs[i]) + trial.uniform());
    }
    const void* actions = shape.size > 0 ? static_cast<void*>(trial.input("actions", values).data())
                                         : trial.input("actions", choices).data();
    return {static_cast<const std::uint32_t*>(actions), trial.input("slots", slots).data(),
            trial.input("masks", stored_masks).data()};
  }

  /// Of each action, from a row's outputs `z`.
  [[nodiscard]] std::vector<double> probabilities(int row, const double* z) const {
    std::vector<double> p(count);
    double sum = 0;
    for (int action = 0; action < count; ++action) {
      double logit = 0;
      for (int k = 0, first = 0, later = count; k < head.factors.count;
           first += shape.factors[k++]) {
        later /= shape.factors[k];
        logit += z[first + action / later % shape.factors[k]];
      }
      sum += p[action] = !shape.masked || masks[row * count + action] != 0 ? std::exp(logit) : 0;
    }
    for (double& share : p) share /= sum;
    return p;
  }

  /// log pi of a row's action, and the entropy.
  [[nodiscard]] std::array<double, 2> likelihood(int row, const double* z) const {
    double log_probability = 0;
    double entropy = 0;
    for (int i = 0; i < shape.size; ++i) {
      const double variance = std::exp(2 * log_std[i]);
      log_probability -= std::pow(values[row * shape.size + i] - z[i], 2) / (2 * variance) +
                         std::log(2 * std::numbers::pi * variance) / 2;
      entropy += std::log(2 * std::numbers::pi * std::numbers::e * variance) / 2;
    }
    if (shape.size > 0) return {log_probability, entropy};
    const std::vector<double> p = probabilities(row, z);
    for (const double share : p) entropy -= share > 0 ? share * std::log(share) : 0;
    return {std::log(p[choices[row]]), entropy};
  }

  [[nodiscard]] const double* row_of(std::size_t row) const { return &outputs[row * head.width]; }

  /// Of either of those. Each factor or value adds a term of up to about 8, in a few roundings.
  [[nodiscard]] double tolerance() const {
    const double terms = shape.size + head.factors.count;
    return (2 + std::sqrt(terms)) * 8 * terms * ulp;
  }

  PolicyShape shape;
  PolicyHead head = {};
  int count;
  std::vector<double> outputs, log_std;
  std::vector<std::uint8_t> masks;
  std::vector<std::int32_t> choices;
  std::vector<float> values;
};

}  // namespace qflint::kernels::cases
