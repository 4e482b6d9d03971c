#pragma once

#include <cmath>
#include <cstddef>

#include "kernels/math/rollout.h"
#include "kernels/math/window.h"
#include "kernels/ops/sequences.h"

namespace qflint::kernels {

QFLINT_HOST_DEVICE Shuffle shuffle_of(const SelectSequences& op) {
  const SelectMinibatch& some = op.minibatch;
  return {some.rollout.size() / op.length,
          random_bits(some.draw.seed, Stream::shuffles, epoch_of(some), 0)};
}

/// Fills one row. Each step of a sequence copies its own slice of the sequence's hidden state.
QFLINT_HOST_DEVICE void select_step(const SelectSequences& op, const Shuffle& shuffle, int row) {
  const SelectMinibatch& some = op.minibatch;
  const int place = row / op.length;
  const int step = row % op.length;
  const int sequence =
      some.draw.counter != nullptr ? shuffle(some.first + place) : some.first + place;
  const int width = some.rollout.environments;
  const int sample = (sequence / width * op.length + step) * width + sequence % width;
  take_sample(some, row, sample);
  op.flags[row] = some.rollout.flags[sample];
  op.weights[row] = some.rollout.slots[sample] < 0 ? 0 : 1;
  const std::ptrdiff_t size = op.state_size;
  for (std::ptrdiff_t i = step * size / op.length; i < (step + 1) * size / op.length; ++i) {
    op.chosen_states[place * size + i] = op.states[sequence * size + i];
  }
}

/// Counts up to `most` consecutive usable slots next to the window's slot, in one direction. An
/// episode's final observation and a ring's newest slot are never usable, so the run is in one
/// episode.
QFLINT_HOST_DEVICE int usable_run(const ReplayView& replay, const Window& window, int direction,
                                  int most) {
  int run = 0;
  while (run < most && replay.info[slot_at(replay, window, direction * (run + 1))].ticket != 0)
    ++run;
  return run;
}

/// `index` is a flat index into [count][members].
QFLINT_HOST_DEVICE void select_window(const SelectWindows& op, int index) {
  const ReplayView& replay = op.replay;
  const int draw = index / op.members;
  const int drawn = op.drawn[draw];
  const int ring = drawn / replay.ring_size / op.members * op.members + index % op.members;
  const int ring_start = ring * replay.ring_size;
  const Window window = {ring_start, ring_start + drawn % replay.ring_size, 0, 0, nullptr};
  const int first = -usable_run(replay, window, -1, op.burn_in);
  const int last = usable_run(replay, window, 1, op.length - 1);
  const float weight = (op.drawn_weights != nullptr ? op.drawn_weights[draw] : 1) *
                       static_cast<float>(op.steps()) / static_cast<float>(op.length);
  if (index % op.members == 0) op.drawn_tickets[draw] = replay.info[drawn].ticket;

  std::ptrdiff_t row = std::ptrdiff_t{index} * op.steps();
  for (int t = -op.burn_in; t < op.length; ++t, ++row) {
    const int nearest = t < first ? first : t > last ? last : t;
    const std::ptrdiff_t slot = slot_at(replay, window, nearest);
    const int span = t + op.n_step - nearest;
    op.slots[row] = static_cast<std::int32_t>(slot);
    op.spans[row] = span < 0 ? 0 : span > op.n_step ? op.n_step : span;
    op.weights[row] = t >= 0 && t <= last ? weight : 0;
    op.flags[row] = t == nearest ? 0 : StepFlag::skipped;
    const Window own = {ring_start, op.slots[row], 0, 0, nullptr};
    op.next_flags[row] =
        span >= 0 && span <= steps_ahead(replay, own, op.n_step) ? 0 : StepFlag::skipped;
  }
}

QFLINT_HOST_DEVICE float window_error(const WindowErrors& op, std::ptrdiff_t window) {
  float largest = 0;
  float sum = 0;
  float count = 0;
  for (std::ptrdiff_t row = window * op.rows; row < (window + 1) * op.rows; ++row) {
    if (op.weights[row] == 0) continue;
    largest = fmaxf(largest, fabsf(op.td_errors[row]));
    sum += fabsf(op.td_errors[row]);
    ++count;
  }
  return 0.9F * largest + 0.1F * sum / fmaxf(count, 1);
}

}  // namespace qflint::kernels
