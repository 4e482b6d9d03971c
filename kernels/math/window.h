// Everything about one row of a gathered batch except the copying of its frames.
#pragma once

#include <cstddef>

#include "kernels/math/host_device.h"
#include "kernels/ops/gather.h"

namespace qflint::kernels {

/// Some consecutive steps of one episode.
struct Window {
  int ring_start;
  int slot;
  int age;
  int length;         ///< The number of steps, m in ops/gather.h.
  const float* goal;  ///< The hindsight goal that replaces the original one, or null.
};

/// The slot `offset` steps from the window's first, wrapping round the ring.
QFLINT_HOST_DEVICE std::ptrdiff_t slot_at(const ReplayView& replay, const Window& window,
                                          int offset) {
  const int position = window.slot - window.ring_start + offset;
  if (position < 0) return window.slot + offset + replay.ring_size;
  return window.slot + offset - (position >= replay.ring_size ? replay.ring_size : 0);
}

/// The frame `offset` steps from the window's first, or null before the episode's start.
QFLINT_HOST_DEVICE const std::byte* frame_at(const ReplayView& replay, const Window& window,
                                             int offset) {
  if (offset < -window.age) return nullptr;
  return replay.observations + slot_at(replay, window, offset) * replay.frame_bytes;
}

QFLINT_HOST_DEVICE const float* values_at(const ReplayView& replay, const Window& window,
                                          int offset) {
  return reinterpret_cast<const float*>(frame_at(replay, window, offset));
}

/// How many steps may be read from a window's first on. If an agent leaves without having
/// terminated, they stop at its last observation, from which its return is bootstrapped.
QFLINT_HOST_DEVICE int steps_ahead(const ReplayView& replay, const Window& window, int most) {
  const int ahead = replay.info[window.slot].ahead < most ? replay.info[window.slot].ahead : most;
  for (int k = 1; k < ahead; ++k) {
    const std::uint8_t* before = replay.terminated + slot_at(replay, window, k - 1) * replay.agents;
    const std::uint8_t* now = replay.terminated + slot_at(replay, window, k) * replay.agents;
    for (int agent = 0; agent < replay.agents; ++agent) {
      if (now[agent] == absent_agent && before[agent] == 0) return k;
    }
  }
  return ahead;
}

/// The window of a row at its full length, with its hindsight goal if it gets one.
QFLINT_HOST_DEVICE Window open_window(const Selection& selection, int row) {
  const ReplayView& replay = selection.replay;
  const Relabelling& relabelling = selection.relabelling;
  const int slot = selection.slots[row];
  const int ring = slot / replay.ring_size;
  const SlotInfo info = replay.info[slot];
  const int span = selection.spans != nullptr ? selection.spans[row] : selection.n_step;
  Window window = {ring * replay.ring_size, slot, info.age, 0, nullptr};
  window.length = steps_ahead(replay, window, span);
  if (relabelling.strategy == Hindsight::none) return window;

  const RandomBits bits = random_bits(relabelling.draw, Stream::hindsight, row);
  if (uniform_unit(bits.z) >= relabelling.share) return window;

  // The new goal is the achieved goal of a random frame, from `first` to `ahead` steps from here.
  int first = relabelling.strategy == Hindsight::final ? info.ahead : 1;
  if (relabelling.strategy == Hindsight::episode) {
    const int kept = (slot - replay.oldest[ring] + replay.ring_size) % replay.ring_size;
    first -= info.age < kept ? info.age : kept;
  }
  const int offset = first + uniform_index(bits, info.ahead - first + 1);
  window.goal = values_at(replay, window, offset) + relabelling.achieved;
  return window;
}

struct GoalPair {
  const float* achieved;
  const float* desired;
};

/// Pair `k` of a window from `open_window`, as GatherGoals numbers them.
QFLINT_HOST_DEVICE GoalPair goal_pair(const Selection& selection, const Window& window, int k) {
  const float* frame =
      values_at(selection.replay, window, k < window.length ? k + 1 : window.length);
  const bool real = k == selection.n_step || window.goal == nullptr;
  return {frame + selection.relabelling.achieved,
          real ? frame + selection.relabelling.desired : window.goal};
}

/// A float's square is exact as a double, so the result is the same whether or not the compiler
/// uses a fused multiply-add. nvcc does, and most host builds do not.
QFLINT_HOST_DEVICE bool goals_match(const Relabelling& relabelling, GoalPair pair) {
  double squared_distance = 0;
  for (int i = 0; i < relabelling.size; ++i) {
    const double difference = pair.achieved[i] - pair.desired[i];
    if (relabelling.match == Goal::Match::exact && pair.achieved[i] != pair.desired[i])
      return false;
    squared_distance += difference * difference;
  }
  return squared_distance <= double{relabelling.threshold} * relabelling.threshold;
}

struct Verdict {
  float reward;
  bool success;
};

QFLINT_HOST_DEVICE Verdict judge(const Selection& selection, const Window& window, int row, int k) {
  const Relabelling& relabelling = selection.relabelling;
  if (relabelling.match == Goal::Match::custom) {
    const std::ptrdiff_t pair = std::ptrdiff_t{row} * (selection.n_step + 1) + k;
    return {relabelling.judged_rewards[pair], relabelling.judged_successes[pair] != 0};
  }
  const bool success = goals_match(relabelling, goal_pair(selection, window, k));
  return {success ? relabelling.success_reward : relabelling.failure_reward, success};
}

/// Writes a row's returns and discounts from the stored rewards.
QFLINT_HOST_DEVICE void sum_real_rewards(const Gather& op, const Window& window, int row) {
  const ReplayView& replay = op.selection.replay;
  for (int agent = 0; agent < replay.agents; ++agent) {
    float sum = 0;
    float discount = 1;
    bool terminated = false;  // One agent may terminate before the episode ends.
    for (int k = 0; k < window.length && !terminated; ++k) {
      const std::ptrdiff_t at = slot_at(replay, window, k) * replay.agents + agent;
      sum += discount * replay.rewards[at];
      discount *= op.gamma;
      terminated = replay.terminated[at] != 0;
    }
    op.returns[row * replay.agents + agent] = sum;
    op.discounts[row * replay.agents + agent] = terminated ? 0 : discount;
  }
}

/// Writes a row's return and discount for its hindsight goal, and returns how many steps they span.
QFLINT_HOST_DEVICE int sum_relabelled_rewards(const Gather& op, const Window& window, int row) {
  const Selection& selection = op.selection;
  const bool success_terminates = selection.relabelling.success_terminates;
  float sum = 0;
  float discount = 1;
  int length = 0;
  bool terminated = false;
  while (length < window.length && !terminated) {
    const Verdict verdict = judge(selection, window, row, length++);
    sum += discount * verdict.reward;
    discount *= op.gamma;
    terminated = verdict.success && success_terminates;
  }
  // A stored termination, such as a fall, applies to any goal, unless it came from reaching the
  // original goal.
  if (!terminated &&
      selection.replay.terminated[slot_at(selection.replay, window, length - 1)] != 0) {
    terminated = !success_terminates || !judge(selection, window, row, selection.n_step).success;
  }
  op.returns[row] = sum;
  op.discounts[row] = terminated ? 0 : discount;
  return length;
}

/// Writes a row's returns, discounts and ticket, and returns the window whose frames are to be
/// copied.
QFLINT_HOST_DEVICE Window settle_window(const Gather& op, int row) {
  Window window = open_window(op.selection, row);
  if (window.goal == nullptr) {
    sum_real_rewards(op, window, row);
  } else {
    window.length = sum_relabelled_rewards(op, window, row);
  }
  const ReplayView& replay = op.selection.replay;
  for (std::ptrdiff_t agent = 0; op.presence != nullptr && agent < replay.agents; ++agent) {
    const int ending = replay.terminated[std::ptrdiff_t{window.slot} * replay.agents + agent];
    op.presence[std::ptrdiff_t{row} * replay.agents + agent] = ending == absent_agent ? 0 : 1;
  }
  op.tickets[row] = replay.info[window.slot].ticket;
  return window;
}

}  // namespace qflint::kernels
