#include <algorithm>

#include "kernels/cases/random_rollout.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// The rollout has three rounds, and this is the second of a late one.
void check_extend_rollout(Trial& trial, int rows, int size) {
  constexpr int ring_size = 5;
  const std::size_t count = rows;
  std::vector<Ring> rings(count);
  for (Ring& ring : rings) ring.head = trial.index(ring_size);
  const std::vector<std::uint8_t> flags = trial.bytes(count, 2 * StepFlag::masked);
  const std::vector<float> rewards = trial.floats(count * ring_size);
  const std::vector<float> earlier = trial.floats(count);
  const std::vector<float> samples = trial.floats(count * size, -3, 3);
  std::vector<float> clipped = samples;
  for (float& value : clipped) value = std::clamp(value, -1.0F, 1.0F);
  std::vector<float> stored = trial.floats(rewards.size() * size);

  std::vector<float> actions = stored;
  std::vector<std::int32_t> slots(3 * count, 7);
  std::vector<std::uint8_t> kept_flags(slots.size(), 7);
  std::vector<Expected> returns(slots.size(), {7});
  std::vector<Expected> latest;
  const auto got_slots = trial.state("slots", slots);
  const auto got_flags = trial.state("rollout flags", kept_flags);
  for (int row = 0; row < rows; ++row) {
    const bool skipped = (flags[row] & StepFlag::skipped) != 0;
    const bool starts = (flags[row] & StepFlag::starts) != 0;
    const auto slot = static_cast<int>(row * ring_size + (rings[row].head + 4) % ring_size);
    const Expected sum = {rewards[slot] + (starts ? 0 : 0.75 * earlier[row]), 2 * ulp};
    slots[rows + row] = skipped ? -1 : slot;
    kept_flags[rows + row] = skipped ? StepFlag::skipped : flags[row] & StepFlag::starts;
    returns[rows + row] = skipped ? Expected{} : sum;
    latest.push_back(skipped ? Expected{earlier[row]} : sum);
    for (int i = 0; i < size && !skipped && trial.chance(0.8); ++i) {
      stored[slot * size + i] = clipped[row * size + i];
      actions[slot * size + i] = samples[row * size + i];
    }
  }

  ReplayBooks books = {};
  books.ring_size = ring_size;
  books.rings = trial.input("rings", rings).data();
  const auto got_actions = trial.state("actions", stored);
  const auto got_latest = trial.state("latest_returns", earlier);
  const auto got_returns = trial.state("returns", std::vector<float>(slots.size(), 7));
  trial.run(ExtendRollout{
      {3, rows, got_slots.data(), got_flags.data()},
      trial.input<std::uint64_t>("rounds", {0x3'0000'0001}).data(),
      trial.input("flags", flags).data(),
      books,
      trial.input("rewards", rewards).data(),
      got_actions.data(),
      {size, trial.input("clipped", clipped).data(), trial.input("samples", samples).data()},
      0.75F,
      got_latest.data(),
      got_returns.data()});
  expect_equal(got_slots, slots);
  expect_equal(got_flags, kept_flags);
  expect(got_returns, returns);
  expect(got_latest, latest);
  if (size > 0) expect_equal(got_actions, actions);
}

/// An epoch in two parts. Any order will do in which no sample is lost and none is made up.
void check_select_minibatch(Trial& trial, int steps, int environments, bool shuffles,
                            double skipped_share) {
  const RandomRollout rollout(trial, steps, environments, skipped_share);
  const int size = rollout.size;
  const std::vector<float> estimates = trial.floats(std::size_t{2} * size);
  const float* given = trial.input("estimates", estimates).data();
  const Draw draw = shuffles ? trial.draw() : Draw{5};

  std::vector<int> times(size);
  double in_place = 0;
  for (const auto& [first, rows] : {std::pair{0, size / 3}, {size / 3, size - size / 3}}) {
    if (rows == 0) continue;
    const auto slots = trial.output<std::int32_t>("slots", rows);
    const auto chosen = trial.output("chosen_estimates", std::size_t{2} * rows);
    trial.run(
        SelectMinibatch{rollout.view, draw, first, rows, 2, given, slots.data(), chosen.data()});
    std::vector<float> expected(std::size_t{2} * rows);
    int row = 0;
    for (const int slot : slots.values()) {
      const int sample = std::clamp(size - 1 - slot, 0, size - 1);
      expect_one("slot", slot, {1.0 * std::abs(rollout.slots[sample])});
      ++times[sample];
      in_place += sample == first + row ? 1 : 0;
      expected[row] = estimates[sample];
      expected[rows + row++] = estimates[size + sample];
    }
    expect_equal(chosen, expected);
  }
  double kept = 0;
  for (int i = 0; i < size; ++i) {
    expect_one("is taken", times[i] > 0 ? 1 : 0, {rollout.slots[i] >= 0 ? 1.0 : 0.0});
    kept += times[i] > 0 ? 1 : 0;
  }
  // Of a random order, more than 9 stay in place once in ten million times.
  expect_one("in place", in_place, shuffles ? Expected{0, 9} : Expected{kept});
}

}  // namespace

void add_rollout(Table& table) {
  for (const auto& size : {std::array{1, 0}, {3, 1}, {65, 3}, {1100, 0}}) {
    table.add(ExtendRollout::name, fmt::format("{} environments, {} values", size[0], size[1]),
              [=](Trial& trial) { check_extend_rollout(trial, size[0], size[1]); });
  }
  for (const auto& size : {std::array{1, 1}, {3, 5}, {8, 8}, {5, 13}, {33, 125}}) {
    for (const bool shuffles : {false, true}) {
      for (const double share : {0.0, 0.3}) {
        table.add(SelectMinibatch::name,
                  fmt::format("{} steps of {}, {}, {} skipped", size[0], size[1],
                              shuffles ? "shuffled" : "in order", share),
                  [=](Trial& trial) {
                    check_select_minibatch(trial, size[0], size[1], shuffles, share);
                  });
      }
    }
  }
}

}  // namespace qflint::kernels::cases
