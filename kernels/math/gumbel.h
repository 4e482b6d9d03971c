#pragma once

#include <cmath>
#include <cstddef>

#include "kernels/math/explore.h"
#include "kernels/ops/gumbel.h"

namespace qflint::kernels {

/// -log(-log u), where u is the midpoint of one of 2^23 equal parts of (0, 1).
QFLINT_HOST_DEVICE float gumbel_noise(RandomBits bits) {
  return -logf(-logf((static_cast<float>(bits.x >> 9) + 0.5F) * 0x1p-23F));
}

/// One row of an agent's logits.
class ChoiceRow {
 public:
  QFLINT_HOST_DEVICE ChoiceRow(const AgentLogits& agent, int row, bool masked)
      : logits(agent.logits.row(row)),
        count(agent.count),
        first_(row * agent.mask_size + agent.mask_start) {
    for (int a = 0; masked && a < count; ++a) {
      if (agent.masks[first_ + a] != 0) mask = agent.masks + first_;
    }
  }

  [[nodiscard]] QFLINT_HOST_DEVICE RandomBits bits(std::uint64_t seed, std::uint64_t draw,
                                                   int action) const {
    return random_bits(seed, Stream::choices, draw, first_ + action);
  }
  [[nodiscard]] QFLINT_HOST_DEVICE bool allows(int action) const {
    return mask == nullptr || mask[action] != 0;
  }

  /// The first legal action with the highest z(action). z is called once per legal action.
  template <class Z>
  [[nodiscard]] QFLINT_HOST_DEVICE int best(const Z& z) const {
    int best = -1;
    float top = 0;
    for (int a = 0; a < count; ++a) {
      if (!allows(a)) continue;
      const float own = z(a);
      if (best >= 0 && !(own > top)) continue;
      best = a;
      top = own;
    }
    return best;
  }

  float* logits;
  int count;
  const std::uint8_t* mask = nullptr;

 private:
  std::uint32_t first_;
};

QFLINT_HOST_DEVICE void gumbel_sample_row(const GumbelSample& op, int row) {
  const ChoiceRow own(op.agent, row, op.agent.masks != nullptr);
  float* z = own.logits;
  float* saved = op.saved != nullptr ? op.saved + std::ptrdiff_t{2} * row * own.count : nullptr;
  for (int a = 0; a < own.count; ++a) {
    if (saved != nullptr) saved[a] = z[a];
    if (op.draw.counter != nullptr)
      z[a] += gumbel_noise(own.bits(op.draw.seed, *op.draw.counter, a));
  }
  const int best = own.best([z](int a) { return z[a]; });
  if (saved != nullptr) {
    float* p = saved + own.count;
    float sum = 0;
    for (int a = 0; a < own.count; ++a) sum += p[a] = own.allows(a) ? expf(z[a] - z[best]) : 0;
    for (int a = 0; a < own.count; ++a) p[a] /= sum;
  }
  for (int a = 0; a < own.count; ++a) z[a] = a == best ? 1 : 0;
}

QFLINT_HOST_DEVICE void gumbel_backward_row(const GumbelBackward& op, int row) {
  const float* logits = op.saved + std::ptrdiff_t{2} * row * op.count;
  const float* p = logits + op.count;
  const float pull = 2 * op.penalty / (static_cast<float>(op.rows) * static_cast<float>(op.count));
  float* grad = op.grad.row(row);
  float mean = 0;
  for (int a = 0; a < op.count; ++a) mean += p[a] * grad[a];
  for (int a = 0; a < op.count; ++a) grad[a] = p[a] * (grad[a] - mean) + pull * logits[a];
}

/// Acting and updates may reach the same draw counter, so acting uses a different seed.
QFLINT_HOST_DEVICE void gumbel_choice_row(const GumbelChoice& op, const ExplorationDraw& draw,
                                          int row) {
  const ChoiceRow own(op.agent, row, (op.exploring.flags[row] & StepFlag::masked) != 0);
  const auto scale = static_cast<float>(draw.rates.noise_scale);
  const RandomBits first = own.bits(~draw.seed, draw.draw, 0);
  const int action =
      uniform_unit(first.w) < draw.rates.epsilon
          ? random_legal_action(first, own.mask, own.count)
          : own.best([&](int a) {
              return own.logits[a] + scale * gumbel_noise(own.bits(~draw.seed, draw.draw, a));
            });
  *op.choices.row(row) = static_cast<float>(action);
  *op.unit_choices.row(row) = to_unit(0, own.count - 1, action);
}

QFLINT_HOST_DEVICE void one_hot_value(const OneHot& op, int row, int action) {
  const float choice = rintf(from_unit(0, op.count - 1, *op.unit_choices.row(row)));
  op.actions.row(row)[action] = choice == static_cast<float>(action) ? 1 : 0;
}

}  // namespace qflint::kernels
