#pragma once

#include <cstddef>

#include "kernels/math/store_steps.h"
#include "kernels/ops/rollout.h"

namespace qflint::kernels {

QFLINT_HOST_DEVICE void extend_row(const ExtendRollout& op, int round, int row) {
  const int sample = round * op.rollout.environments + row;
  const int flags = op.flags[row];
  if ((flags & StepFlag::skipped) != 0) {
    op.rollout.slots[sample] = -1;
    op.rollout.flags[sample] = StepFlag::skipped;
    op.returns[sample] = 0;
    return;
  }
  const int slot = ring_slot(op.books, row, op.books.rings[row].head - 1);
  op.rollout.slots[sample] = slot;
  op.rollout.flags[sample] = flags & StepFlag::starts;
  const float earlier = (flags & StepFlag::starts) != 0 ? 0 : op.latest_returns[row];
  op.returns[sample] = op.latest_returns[row] = op.rewards[slot] + op.gamma * earlier;

  const std::ptrdiff_t size = op.latest.size;
  for (int i = 0; i < size; ++i) {
    float& action = op.actions[slot * size + i];
    if (action == op.latest.clipped[row * size + i]) action = op.latest.samples[row * size + i];
  }
}

/// A random permutation of [0, size) in which each element can be computed independently, so that
/// it needs no sort and no memory. A Feistel network permutes a power-of-two range, and is applied
/// again to a result that is past the end (cycle walking: Black and Rogaway, 2002).
class Shuffle {
 public:
  QFLINT_HOST_DEVICE Shuffle(int size, RandomBits key) : size_(size), key_(key) {
    while (size_ > 1U << (left_bits_ + right_bits_)) {
      ++(left_bits_ < right_bits_ ? left_bits_ : right_bits_);
    }
  }

  QFLINT_HOST_DEVICE int operator()(int place) const { return within_size(permuted(place)); }

  [[nodiscard]] QFLINT_HOST_DEVICE int within_size(std::uint32_t x) const {
    while (x >= size_) x = permuted(x);
    return static_cast<int>(x);
  }

  [[nodiscard]] QFLINT_HOST_DEVICE std::uint32_t permuted(std::uint32_t x) const {
    for (std::uint32_t round = 0; round < 6; ++round) {
      const std::uint32_t right = x & ((1U << right_bits_) - 1);
      std::uint32_t hash = (right + key_.x + round * key_.y) * 0x9E3779B1;
      hash = (hash ^ hash >> 15) * 0x85EBCA6B;
      x = right << left_bits_ | (x >> right_bits_ ^ hash >> (32 - left_bits_));
    }
    return x;
  }

 private:
  std::uint32_t size_;
  RandomBits key_;
  int left_bits_ = 3;  ///< With fewer bits, some permutations would be more likely than others.
  int right_bits_ = 3;
};

QFLINT_HOST_DEVICE std::uint64_t epoch_of(const SelectMinibatch& op) {
  return op.draw.counter != nullptr ? *op.draw.counter : 0;
}

QFLINT_HOST_DEVICE Shuffle shuffle_of(const SelectMinibatch& op) {
  return {op.rollout.size(), random_bits(op.draw.seed, Stream::shuffles, epoch_of(op), 0)};
}

/// Copies `sample` into a row of the minibatch, or a random other sample if that one was skipped.
QFLINT_HOST_DEVICE void take_sample(const SelectMinibatch& op, int row, int sample) {
  const int place = op.first + row;
  const std::ptrdiff_t size = op.rollout.size();
  for (std::uint64_t tries = 0; op.rollout.slots[sample] < 0; ++tries) {
    const std::uint64_t draw = tries << 32 ^ epoch_of(op);
    sample =
        uniform_index(random_bits(op.draw.seed, Stream::sampling, draw, place), op.rollout.size());
  }
  op.slots[row] = op.rollout.slots[sample];
  for (std::ptrdiff_t column = 0; column < op.columns; ++column) {
    op.chosen_estimates[column * op.rows + row] = op.estimates[column * size + sample];
  }
}

QFLINT_HOST_DEVICE void select_row(const SelectMinibatch& op, const Shuffle& shuffle, int row) {
  take_sample(op, row, op.draw.counter != nullptr ? shuffle(op.first + row) : op.first + row);
}

}  // namespace qflint::kernels
