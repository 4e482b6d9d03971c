#include <algorithm>

#include "kernels/cases/random_rollout.h"
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// Each first state holds its sequence's number, which tells what has been taken.
void check_select_sequences(Trial& trial, int steps, int environments, int length, bool shuffles) {
  constexpr int state_size = 7;
  const RandomRollout rollout(trial, steps, environments, 0.2);
  const int sequences = rollout.size / length;
  const int first = shuffles ? 0 : sequences / 3;
  const std::size_t count = sequences - first;
  const std::vector<float> estimates = trial.floats(rollout.size);
  std::vector<float> states(static_cast<std::size_t>(sequences) * state_size);
  for (std::size_t i = 0; i < states.size(); ++i) states[i] = static_cast<float>(i);
  const auto slots = trial.output<std::int32_t>("slots", count * length);
  const auto chosen = trial.output("chosen_estimates", count * length);
  const auto chosen_states = trial.output("chosen_states", count * state_size);
  const auto flags = trial.output<std::uint8_t>("flags", count * length);
  const auto weights = trial.output("weights", count * length);
  trial.run(SelectSequences{
      {rollout.view, shuffles ? trial.draw() : Draw{5}, first, static_cast<int>(count) * length, 1,
       trial.input("estimates", estimates).data(), slots.data(), chosen.data()},
      length,
      state_size,
      trial.input("states", states).data(),
      chosen_states.data(),
      flags.data(),
      weights.data()});

  const std::vector<float> got_states = chosen_states.values();
  const std::vector<std::int32_t> got_slots = slots.values();
  std::vector<float> own_states, own_estimates, own_weights;
  std::vector<std::uint8_t> own_flags;
  std::vector<int> order;
  for (std::size_t i = 0; i < count; ++i) {
    const int sequence = order.emplace_back(
        std::clamp(static_cast<int>(got_states[i * state_size]) / state_size, 0, sequences - 1));
    std::copy_n(states.begin() + std::ptrdiff_t{sequence} * state_size, state_size,
                std::back_inserter(own_states));
    for (int t = 0; t < length; ++t) {
      const int sample =
          (sequence / environments * length + t) * environments + sequence % environments;
      const int slot = got_slots[i * length + t];
      const int source = rollout.slots[sample] >= 0
                             ? sample
                             : std::clamp(rollout.size - 1 - slot, 0, rollout.size - 1);
      expect_one("slot", slot, {1.0 * std::abs(rollout.slots[source])});
      own_estimates.push_back(estimates[source]);
      own_flags.push_back(rollout.flags[sample]);
      own_weights.push_back(source == sample ? 1 : 0);
    }
  }
  expect_equal(chosen_states, own_states);
  expect_equal(chosen, own_estimates);
  expect_equal(flags, own_flags);
  expect_equal(weights, own_weights);
  expect_one("is in order", std::ranges::is_sorted(order) ? 1 : 0, {shuffles ? 0.0 : 1.0});
  std::ranges::sort(order);
  for (std::size_t i = 0; i < count; ++i) expect_one("sequence", order[i], {1.0 * (first + i)});
}

/// Rings of random episodes, which run on round their ends. A team's rings have the same ones.
struct RandomEpisodes {
  static constexpr int ring_size = 41;

  RandomEpisodes(Trial& trial, int teams, int members, int n_step)
      : info(static_cast<std::size_t>(teams) * members * ring_size, {0, 0, 1}),
        lengths(info.size()) {
    for (int team = 0; team < teams; ++team) {
      const int start = trial.index(ring_size);
      for (int used = 0, length = 0; used + 1 < ring_size; used += length + 1) {
        length = std::min(1 + trial.index(15), ring_size - used - 1);
        for (int i = 0; i < members * length; ++i) {
          const int age = i % length;
          const int slot =
              (team * members + i / length) * ring_size + (start + used + age) % ring_size;
          info[slot] = {static_cast<std::uint32_t>(slot) + 1, age, std::min(n_step, length - age)};
          lengths[usable.emplace_back(slot)] = length;
        }
      }
    }
  }

  std::vector<SlotInfo> info;
  std::vector<int> lengths;  ///< Of each slot's episode.
  std::vector<std::int32_t> usable;
};

void check_select_windows(Trial& trial, SelectWindows op, bool weighted) {
  constexpr int ring_size = RandomEpisodes::ring_size;
  const RandomEpisodes episodes(trial, 3, op.members, op.n_step);
  const std::vector<float> importance =
      weighted ? trial.floats(op.count, 0.1, 1) : std::vector(op.count, 1.0F);
  std::vector<std::int32_t> drawn, slots, spans;
  std::vector<std::uint32_t> tickets;
  std::vector<std::uint8_t> flags, next_flags, endings(episodes.info.size());
  for (std::uint8_t& ending : endings) ending = trial.chance(0.1) ? absent_agent : 0;
  std::vector<Expected> weights;
  for (int i = 0; i < op.count; ++i) {
    const int slot =
        drawn.emplace_back(episodes.usable[trial.index(static_cast<int>(episodes.usable.size()))]);
    const int age = episodes.info[slot].age;
    const int length = episodes.lengths[slot];
    tickets.push_back(slot + 1);
    for (int row = 0; row < op.members * op.steps(); ++row) {
      const int time = age - op.burn_in + row % op.steps();  // Within the episode.
      const int real = std::clamp(time, 0, length - 1);
      const int ring = slot / ring_size / op.members * op.members + row / op.steps();
      const auto slot_of = [&](int step) {
        return ring * ring_size + (slot + step - age + ring_size) % ring_size;
      };
      int end = real + 1;  // Of the episode, or of the agent's stay.
      while (end < length && endings[slot_of(end)] <= endings[slot_of(end - 1)]) ++end;
      slots.push_back(slot_of(real));
      spans.push_back(std::clamp(time + op.n_step - real, 0, op.n_step));
      flags.push_back(time == real ? 0 : StepFlag::skipped);
      next_flags.push_back(time + op.n_step >= 0 && time + op.n_step <= end ? 0
                                                                            : StepFlag::skipped);
      const double weight =
          time == real && time >= age ? 1.0 * importance[i] * op.steps() / op.length : 0;
      weights.push_back({weight, 2 * ulp * weight});
    }
  }

  const auto got_tickets = trial.output<std::uint32_t>("drawn_tickets", op.count);
  const auto got_slots = trial.output<std::int32_t>("slots", slots.size());
  const auto got_spans = trial.output<std::int32_t>("spans", slots.size());
  const auto got_weights = trial.output("weights", slots.size());
  const auto got_flags = trial.output<std::uint8_t>("flags", slots.size());
  const auto got_next_flags = trial.output<std::uint8_t>("next_flags", slots.size());
  op.replay.ring_size = ring_size;
  op.replay.agents = 1;
  op.replay.terminated = trial.input("terminated", endings).data();
  op.replay.info = trial.input("info", episodes.info).data();
  trial.run(SelectWindows{op.replay, op.count, op.members, op.burn_in, op.length, op.n_step,
                          trial.input("drawn", drawn).data(),
                          weighted ? trial.input("drawn_weights", importance).data() : nullptr,
                          got_tickets.data(), got_slots.data(), got_spans.data(),
                          got_weights.data(), got_flags.data(), got_next_flags.data()});
  expect_equal(got_tickets, tickets);
  expect_equal(got_slots, slots);
  expect_equal(got_spans, spans);
  expect(got_weights, weights);
  expect_equal(got_flags, flags);
  expect_equal(got_next_flags, next_flags);
}

void check_window_errors(Trial& trial, int count, int rows) {
  const std::vector<float> td_errors = trial.floats(static_cast<std::size_t>(count) * rows, -5, 5);
  std::vector<float> weights(td_errors.size());
  std::vector<Expected> expected;
  for (int window = 0; window < count; ++window) {
    double largest = 0;
    double sum = 0;
    int counted = 0;
    for (int row = window * rows; row < (window + 1) * rows; ++row) {
      if (counted > 0 && trial.chance(0.3)) continue;
      weights[row] = trial.uniform(0.1, 2);
      largest = std::max<double>(largest, std::abs(td_errors[row]));
      sum += std::abs(td_errors[row]);
      ++counted;
    }
    expected.push_back({0.9 * largest + 0.1 * sum / counted, (4 + 0.1 * rows) * ulp * largest});
  }
  const auto errors = trial.output("errors", count);
  trial.run(WindowErrors{count, rows, trial.input("weights", weights).data(),
                         trial.input("td_errors", td_errors).data(), errors.data()});
  expect(errors, expected);
}

void check_weigh_rows(Trial& trial, int rows, int columns) {
  const int stride = 1 + trial.index(3);
  std::vector<float> expected = trial.floats(static_cast<std::size_t>(rows) * columns);
  const std::vector<float> weights = trial.floats(static_cast<std::size_t>(rows) * stride);
  const auto values = trial.state("values", expected, {.columns = columns});
  trial.run(
      WeighRows{rows, columns, values.matrix(), trial.input("weights", weights).data(), stride});
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] *= weights[i / columns * stride];
  expect_equal(values, expected);
}

}  // namespace

void add_sequences(Table& table) {
  for (const auto& size : {std::array{6, 11, 1}, {12, 5, 4}, {40, 33, 10}}) {
    for (const bool shuffles : {false, true}) {
      table.add(SelectSequences::name,
                fmt::format("{} steps of {} by {}, {}", size[0], size[1], size[2],
                            shuffles ? "shuffled" : "in order"),
                [=](Trial& trial) {
                  check_select_sequences(trial, size[0], size[1], size[2], shuffles);
                });
    }
  }
  for (const auto& size : {std::array{1, 1, 1, 1, 1},
                           {40, 1, 4, 8, 3},
                           {300, 1, 2, 5, 2},
                           {17, 3, 0, 1, 2},
                           {9, 2, 50, 60, 1}}) {
    SelectWindows op = {};
    std::tie(op.count, op.members, op.burn_in, op.length, op.n_step) = std::tuple_cat(size);
    table.add(SelectWindows::name,
              fmt::format("{} of {} rings, {} + {} steps, n = {}", size[0], size[1], size[2],
                          size[3], size[4]),
              [=](Trial& trial) { check_select_windows(trial, op, op.count % 2 == 0); });
  }
  for (const auto& size : {std::array{1, 1}, {3, 17}, {300, 24}}) {
    const std::string name = fmt::format("{} by {}", size[0], size[1]);
    table.add(WindowErrors::name, name,
              [=](Trial& trial) { check_window_errors(trial, size[0], size[1]); });
    table.add(WeighRows::name, name,
              [=](Trial& trial) { check_weigh_rows(trial, size[0], size[1]); });
  }
}

}  // namespace qflint::kernels::cases
