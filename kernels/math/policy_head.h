#pragma once

#include <cmath>
#include <cstddef>

#include "kernels/math/explore.h"
#include "kernels/math/softmax.h"
#include "kernels/ops/policy_head.h"

namespace qflint::kernels {

inline constexpr float half_log_two_pi = 0.91893853F;

/// Calls visit(first column, size, choice) for each factor of an action, from the last.
template <class Visit>
QFLINT_HOST_DEVICE void for_each_factor(const PolicyHead& head, int action, const Visit& visit) {
  int first = head.width;
  for (int k = head.factors.count - 1; k >= 0; --k) {
    const int size = head.factors.sizes[k];
    first -= size;
    visit(first, size, k == 0 ? action : action % size);
    if (k > 0) action /= size;
  }
}

struct FactorLogits {
  const float* logits;

  QFLINT_HOST_DEVICE float operator()(int choice) const { return logits[choice]; }
};

struct MaskedLogits {
  const PolicyHead& head;
  const float* logits;
  const std::uint8_t* mask;
  int taken = -1;

  QFLINT_HOST_DEVICE float operator()(int action) const {
    if (mask[action] == 0 && action != taken) return -INFINITY;
    float sum = 0;
    for_each_factor(head, action,
                    [&](int first, int, int choice) { sum += logits[first + choice]; });
    return sum;
  }
};

QFLINT_HOST_DEVICE void sample_choice(const SamplePolicy& op, const ExplorationDraw& draw,
                                      std::ptrdiff_t row) {
  const PolicyHead& head = op.head;
  const float* logits = head.outputs + row * head.width;
  std::ptrdiff_t index = row * head.factors.count;
  const auto choose = [&](int count, const auto& logit) {
    const Softmax pi(count, logit);
    if (draw.rates.noise_scale == 0) return pi.mode;
    return pi.sample(count, logit, uniform_unit(draw.bits(index++).x));
  };
  if ((op.exploring.flags[row] & StepFlag::masked) != 0) {
    const int count = head.factors.outputs();
    op.choices[row] = choose(count, MaskedLogits{head, logits, op.masks + row * count});
    return;
  }
  int action = 0;
  for (int k = 0; k < head.factors.count; logits += head.factors.sizes[k++]) {
    action = action * head.factors.sizes[k] + choose(head.factors.sizes[k], FactorLogits{logits});
  }
  op.choices[row] = action;
}

QFLINT_HOST_DEVICE void sample_value(const SamplePolicy& op, const ExplorationDraw& draw, int row,
                                     int column) {
  const std::ptrdiff_t i = std::ptrdiff_t{row} * op.head.width + column;
  const float low = op.bounds[column];
  const float high = op.bounds[op.head.width + column];
  const float mean = op.head.outputs[i];
  if (draw.rates.noise_scale == 0) {
    op.actions[i] = from_unit(low, high, mean);
    return;
  }
  op.samples[i] = mean + expf(op.head.log_std[column]) * standard_normal(draw.bits(i));
  op.actions[i] = from_unit(low, high, op.samples[i]);
  op.unit_actions[i] = to_unit(low, high, op.actions[i]);
}

/// An action's log-probability and its distribution's entropy, or the loss's gradients for the two.
struct Likelihood {
  float log_probability = 0;
  float entropy = 0;
};

/// The policy's distribution pi for one row of a minibatch.
class RowPolicy {
 public:
  QFLINT_HOST_DEVICE RowPolicy(const PolicyHead& head, const TakenActions& taken,
                               std::ptrdiff_t row)
      : head_(head),
        outputs_(head.outputs + row * head.width),
        action_(taken.actions + row * (head.log_std != nullptr ? head.width : 1)),
        mask_(taken.masks != nullptr
                  ? taken.masks + std::ptrdiff_t{taken.slots[row]} * head.factors.outputs()
                  : nullptr) {}

  [[nodiscard]] QFLINT_HOST_DEVICE Likelihood forward() const {
    Likelihood sum;
    if (head_.log_std != nullptr) {
      for (int i = 0; i < head_.width; ++i) {
        const float z = standardised(i);
        sum.log_probability -= 0.5F * z * z + head_.log_std[i] + half_log_two_pi;
        sum.entropy += 0.5F + head_.log_std[i] + half_log_two_pi;
      }
      return sum;
    }
    for_each_softmax([&](int count, int taken, const auto& logit, const auto& /*columns_of*/) {
      const Softmax pi(count, logit);
      sum.log_probability += pi.log_probability(logit(taken));
      sum.entropy += pi.entropy;
    });
    return sum;
  }

  /// Writes the gradient with respect to each of the row's outputs.
  ///
  ///   dlog pi(a) / dlogit_i = [i = a] - p_i        dentropy / dlogit_i = -p_i (log p_i + entropy)
  ///   dlog pi(a) / dmean = z / std
  QFLINT_HOST_DEVICE void backward(Likelihood by, float* grad) const {
    if (head_.log_std != nullptr) {
      for (int i = 0; i < head_.width; ++i) {
        grad[i] = by.log_probability * standardised(i) * expf(-head_.log_std[i]);
      }
      return;
    }
    for (int i = 0; i < head_.width; ++i) grad[i] = 0;
    for_each_softmax([&](int count, int taken, const auto& logit, const auto& columns_of) {
      const Softmax pi(count, logit);
      for (int i = 0; i < count; ++i) {
        const float log_p = pi.log_probability(logit(i));
        const float p = expf(log_p);
        const float slope = by.log_probability * ((i == taken ? 1.0F : 0.0F) - p) -
                            (p == 0 ? 0 : by.entropy * p * (log_p + pi.entropy));
        columns_of(i, [&](int column) { grad[column] += slope; });
      }
    });
  }

  /// z = (a - mean) / std
  [[nodiscard]] QFLINT_HOST_DEVICE float standardised(int i) const {
    return (reinterpret_cast<const float*>(action_)[i] - outputs_[i]) * expf(-head_.log_std[i]);
  }

 private:
  /// Calls visit(count, taken, logit, columns_of) for each softmax. columns_of(i, f) calls f with
  /// each output column that logit(i) is the sum of.
  template <class Visit>
  QFLINT_HOST_DEVICE void for_each_softmax(const Visit& visit) const {
    const auto action = static_cast<int>(*action_);
    if (mask_ != nullptr) {
      visit(head_.factors.outputs(), action, MaskedLogits{head_, outputs_, mask_, action},
            [&](int i, const auto& f) {
              for_each_factor(head_, i, [&](int first, int, int choice) { f(first + choice); });
            });
      return;
    }
    for_each_factor(head_, action, [&](int first, int size, int choice) {
      visit(size, choice, FactorLogits{outputs_ + first},
            [first](int i, const auto& f) { f(first + i); });
    });
  }

  const PolicyHead& head_;
  const float* outputs_;
  const std::uint32_t* action_;
  const std::uint8_t* mask_;
};

}  // namespace qflint::kernels
