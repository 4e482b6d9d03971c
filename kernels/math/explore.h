#pragma once

#include <cstddef>

#include "kernels/math/bounds.h"
#include "kernels/math/gaussian.h"
#include "kernels/math/schedule.h"
#include "kernels/math/td_loss.h"
#include "kernels/ops/explore.h"

namespace qflint::kernels {

QFLINT_HOST_DEVICE ExplorationRates rates_at(const ExplorationSchedule& schedule,
                                             const Counts& counts) {
  return {counts.steps < schedule.random_steps ? 1 : value_at(schedule.epsilon, counts),
          value_at(schedule.noise_scale, counts)};
}

/// The exploration rates and random state that all rows of one operation share.
struct ExplorationDraw {
  QFLINT_HOST_DEVICE explicit ExplorationDraw(const Exploring& exploring)
      : rates(exploring.rates != nullptr
                  ? *exploring.rates
                  : rates_at(exploring.schedule, read_counts(exploring.counts))),
        seed(exploring.seed),
        draw(*exploring.draws) {}

  [[nodiscard]] QFLINT_HOST_DEVICE RandomBits bits(std::ptrdiff_t index) const {
    return random_bits(seed, Stream::exploration, draw, static_cast<std::uint32_t>(index));
  }
  [[nodiscard]] QFLINT_HOST_DEVICE std::uint64_t next_draw() const {
    return rates.epsilon > 0 || rates.noise_scale > 0 ? draw + 1 : draw;
  }

  ExplorationRates rates;
  std::uint64_t seed;
  std::uint64_t draw;
};

/// A uniformly random legal action. If `mask` is null, all actions are legal.
QFLINT_HOST_DEVICE int random_legal_action(RandomBits bits, const std::uint8_t* mask, int count) {
  if (mask == nullptr) return uniform_index(bits, count);
  int legal = 0;
  for (int action = 0; action < count; ++action) legal += mask[action] != 0 ? 1 : 0;
  int action = 0;
  for (int skip = uniform_index(bits, legal); mask[action] == 0 || skip-- > 0;) ++action;
  return action;
}

/// Epsilon-greedy for one row, given that row's random bits.
QFLINT_HOST_DEVICE void choose_action(const EpsilonGreedy& op, double epsilon, int row,
                                      RandomBits bits) {
  const std::ptrdiff_t start = std::ptrdiff_t{row} * op.action_count;
  const int flags = op.exploring.flags[row];
  const std::uint8_t* mask = (flags & StepFlag::masked) != 0 ? op.masks + start : nullptr;
  Hold hold = (flags & StepFlag::starts) != 0 ? Hold{0, 0} : op.holds[row];
  if (epsilon > 0) {
    if (mask != nullptr && mask[hold.action] == 0) hold = {0, 0};
    if (hold.steps_left == 0 && uniform_unit(bits.z) < epsilon) {
      hold = {random_legal_action(bits, mask, op.action_count),
              1 + static_cast<int>(bits.w % op.longest_hold)};
    }
  }
  if (epsilon > 0 && hold.steps_left > 0) {
    --hold.steps_left;
    op.actions[row] = hold.action;
  } else {
    op.actions[row] = best_action(op.q + start, mask, op.action_count);
  }
  op.holds[row] = hold;
}

/// One dimension of an exploring action. It is in [-1, 1], unless the noise takes it outside.
QFLINT_HOST_DEVICE double explored_value(const NoisyActions& op, const ExplorationDraw& draw,
                                         int row, int column) {
  const auto [epsilon, noise_scale] = draw.rates;
  const std::ptrdiff_t first = std::ptrdiff_t{row} * op.size;
  const std::ptrdiff_t index = first + column;
  if ((op.exploring.flags[row] & StepFlag::starts) != 0) op.noise[index] = 0;
  if (epsilon > 0 && uniform_unit(draw.bits(first).w) < epsilon) {
    return 2 * uniform_unit(draw.bits(index).z) - 1;
  }
  const float* head = op.heads + (op.squashed ? first + index : index);
  if (noise_scale == 0) return op.squashed ? tanhf(head[0]) : head[0];

  const float normal = standard_normal(draw.bits(index));
  if (op.squashed) return squash(head[0], head[op.size], normal).action;
  op.noise[index] += op.sigma * normal - op.theta * op.noise[index];
  return head[0] + noise_scale * op.noise[index];
}

QFLINT_HOST_DEVICE void choose_value(const NoisyActions& op, const ExplorationDraw& draw, int row,
                                     int column) {
  const float low = op.bounds[column];
  const float high = op.bounds[op.size + column];
  const float action = from_unit(low, high, explored_value(op, draw, row, column));
  const std::ptrdiff_t index = std::ptrdiff_t{row} * op.size + column;
  op.actions[index] = action;
  op.unit_actions[index] = to_unit(low, high, action);
}

}  // namespace qflint::kernels
