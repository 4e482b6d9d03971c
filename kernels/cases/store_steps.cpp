#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

struct StoreCase {
  int rings, ring_size, stack, n_step;
  bool whole_episodes;
  int frame_bytes, action_size, agents, mask_size;
  int steps;
};

/// Every observation that a ring has ever been given. What can be sampled follows from that alone.
struct History {
  struct Entry {
    const std::uint8_t* frame;
    const std::uint8_t* mask;
    int age;
    std::ptrdiff_t step = -1;  ///< The row of the inputs that was taken from it, if any.
    int end = -1;              ///< The time of its episode's last observation, once that has ended.
  };

  void end_episode() {
    for (auto entry = entries.rbegin(); entry != entries.rend() && entry->end < 0; ++entry)
      entry->end = newest();
  }

  /// With a ticket of 1 if it is usable.
  [[nodiscard]] SlotInfo info_at(int time, const StoreCase& c) const {
    const Entry& entry = entries[time];
    const int ahead = (entry.end >= 0 ? entry.end : newest()) - time;
    const bool complete = entry.end >= 0 ? ahead > 0 : !c.whole_episodes && ahead >= c.n_step;
    if (!complete || time - std::min(entry.age, c.stack - 1) <= newest() - c.ring_size) return {};
    return {1, std::min(entry.age, c.ring_size),
            c.whole_episodes ? ahead : std::min(ahead, c.n_step)};
  }

  [[nodiscard]] int newest() const { return static_cast<int>(entries.size()) - 1; }

  std::vector<Entry> entries;
};

/// A store's books on a device, empty at first.
struct Books {
  Books(Trial& trial, const StoreCase& c)
      : slots(static_cast<std::size_t>(c.rings) * c.ring_size),
        lists(trial.state("lists", std::vector<SlotList>((c.rings - 1) / rings_in_a_list + 1))),
        info(trial.state("info", std::vector<SlotInfo>(slots))),
        usable(trial.output<std::int32_t>("usable", slots)),
        changes(trial.output<std::int32_t>("changes", slots)),
        oldest(trial.state("oldest", std::vector(c.rings, -1))),
        view{c.rings,
             c.ring_size,
             c.stack,
             c.n_step,
             c.whole_episodes,
             trial.state("rings", std::vector(c.rings, Ring{-1, 0, 0, c.ring_size - 1})).data(),
             oldest.data(),
             lists.data(),
             info.data(),
             usable.data(),
             trial.output<std::int32_t>("positions", slots).data(),
             changes.data(),
             trial.state("changed", std::vector<std::uint8_t>(slots)).data()} {}

  /// The entries of every list, sorted.
  [[nodiscard]] std::vector<double> listed(const Array<std::int32_t>& array,
                                           std::int32_t SlotList::*length) const {
    const std::vector<std::int32_t> entries = array.values();
    std::vector<double> all;
    int list = 0;
    for (const double count : field_of(lists, length)) {
      std::copy_n(&entries[view.first_slot_of(list++)], static_cast<int>(count),
                  std::back_inserter(all));
    }
    std::ranges::sort(all);
    return all;
  }

  std::size_t slots;
  Array<SlotList> lists;
  Array<SlotInfo> info;
  Array<std::int32_t> usable, changes, oldest;
  ReplayBooks view;
};

void expect_slots(const char* name, const std::vector<double>& got, const std::set<int>& slots) {
  expect_one(name, static_cast<double>(got.size()), {static_cast<double>(slots.size())});
  std::vector<Expected> expected;
  expected.reserve(slots.size());
  for (const int slot : slots) expected.push_back({1.0 * slot});
  expect(name, got, expected);
}

/// Makes up episodes of these frames and masks, and gives the flags of their steps.
std::vector<std::uint8_t> play(Trial& trial, const StoreCase& c,
                               const std::vector<std::uint8_t>& frames,
                               const std::vector<std::uint8_t>& masks,
                               std::vector<History>& histories) {
  const std::size_t rows = static_cast<std::size_t>(c.steps) * c.rings;
  std::vector<std::uint8_t> flags(rows, StepFlag::skipped);
  for (std::size_t row = 0; row < rows; ++row) {
    const int ring = static_cast<int>(row % c.rings);
    History& history = histories[ring];
    if (row > 0 && trial.chance(0.1)) continue;
    const auto add = [&](std::size_t at, int age) {
      history.entries.push_back(
          {frames.data() + at * c.frame_bytes, masks.data() + at * c.mask_size, age});
    };
    const bool starts =
        history.entries.empty() || history.entries.back().end >= 0 || trial.chance(0.05);
    const bool ends = trial.chance(0.15);
    if (starts) history.end_episode();
    if (starts) add(row, 0);
    const bool masked = trial.chance(0.3);
    if (masked) history.entries.back().mask = masks.data() + row * c.mask_size;
    history.entries.back().step = static_cast<std::ptrdiff_t>(row);
    add(rows + row, history.entries.back().age + 1);
    if (ends) history.end_episode();
    flags[row] = (starts ? StepFlag::starts : 0) | (ends ? StepFlag::ended : 0) |
                 (masked ? StepFlag::masked : 0);
  }
  return flags;
}

void check_store_steps(Trial& trial, const StoreCase& c) {
  const std::size_t rows = static_cast<std::size_t>(c.steps) * c.rings;
  const Books books(trial, c);
  const std::vector<std::uint8_t> frames = trial.bytes(2 * rows * c.frame_bytes);
  const std::vector<std::uint8_t> masks = trial.bytes(2 * rows * c.mask_size);
  const std::vector<std::int32_t> actions = trial.indices(rows * c.action_size, 1 << 30);
  const std::vector<float> rewards = trial.floats(rows * c.agents, -2, 2);
  const std::vector<std::uint8_t> terminated = trial.bytes(rewards.size(), 2);

  std::vector<History> histories(c.rings);
  const std::vector<std::uint8_t> flags = play(trial, c, frames, masks, histories);

  const auto stored_frames =
      trial.output<std::uint8_t>("observations", books.slots * c.frame_bytes);
  const auto stored_masks = trial.output<std::uint8_t>("stored masks", books.slots * c.mask_size);
  const auto stored_actions =
      trial.output<std::uint32_t>("stored actions", books.slots * c.action_size);
  const auto stored_rewards = trial.output("stored rewards", books.slots * c.agents);
  const auto stored_ends = trial.output<std::uint8_t>("stored terminated", books.slots * c.agents);
  const std::uint8_t* given_flags = trial.input("flags", flags).data();
  const auto* given_frames =
      reinterpret_cast<const std::byte*>(trial.input("frames", frames).data());
  const std::uint8_t* given_masks = trial.input("masks", masks).data();
  const auto* given_actions =
      reinterpret_cast<const std::uint32_t*>(trial.input("actions", actions).data());
  const float* given_rewards = trial.input("rewards", rewards).data();
  const std::uint8_t* given_ends = trial.input("terminated", terminated).data();
  const bool clips = c.agents > 1;
  const auto store = [&](std::size_t row, int count) {
    const StepBatch steps = {count,
                             given_flags + row,
                             given_frames + row * c.frame_bytes,
                             given_masks + row * c.mask_size,
                             given_actions + row * c.action_size,
                             given_rewards + row * c.agents,
                             given_ends + row * c.agents,
                             given_frames + (rows + row) * c.frame_bytes,
                             given_masks + (rows + row) * c.mask_size,
                             static_cast<int>(row % c.rings)};
    trial.run(StoreSteps{steps, books.view, c.frame_bytes, c.action_size, c.agents, c.mask_size,
                         reinterpret_cast<std::byte*>(stored_frames.data()), stored_actions.data(),
                         stored_rewards.data(), stored_ends.data(), stored_masks.data(), clips});
  };
  for (std::size_t row = 0; row < rows; row += c.rings) {
    const int split = row / c.rings % 3 == 1 ? c.rings / 2 : 0;  // Now and then, in two parts.
    if (split > 0) store(row, split);
    store(row + split, c.rings - split);
  }

  std::vector<std::uint8_t> held_frames = stored_frames.values();
  std::vector<std::uint8_t> held_masks =
      c.mask_size > 0 ? stored_masks.values() : std::vector<std::uint8_t>();
  std::vector<std::uint32_t> held_actions = stored_actions.values();
  const std::vector<float> held_rewards = stored_rewards.values();
  std::vector<std::uint8_t> held_ends = stored_ends.values();
  const std::vector<SlotInfo> info = books.info.values();
  std::set<int> usable;
  for (int ring = 0; ring < c.rings; ++ring) {
    const History& history = histories[ring];
    const int oldest = history.newest() + 1 - c.ring_size;
    if (c.whole_episodes && oldest > 0) {
      expect_one("oldest", books.oldest.values()[ring],
                 {1.0 * ring * c.ring_size + oldest % c.ring_size});
    }
    for (int time = std::max(oldest, 0); time <= history.newest(); ++time) {
      const std::ptrdiff_t slot = ring * c.ring_size + time % c.ring_size;
      const History::Entry& entry = history.entries[time];
      std::copy_n(entry.frame, c.frame_bytes, held_frames.data() + slot * c.frame_bytes);
      std::copy_n(entry.mask, c.mask_size, held_masks.data() + slot * c.mask_size);
      const SlotInfo expected = history.info_at(time, c);
      if (expected.ticket == 0) continue;
      usable.insert(static_cast<int>(slot));
      expect("info", {1.0 * info[slot].ticket, 1.0 * info[slot].age, 1.0 * info[slot].ahead},
             {{time + 1.0}, {1.0 * expected.age}, {1.0 * expected.ahead}});
      std::copy_n(&actions[entry.step * c.action_size], c.action_size,
                  &held_actions[slot * c.action_size]);
      std::copy_n(&terminated[entry.step * c.agents], c.agents, &held_ends[slot * c.agents]);
      for (int agent = 0; agent < c.agents; ++agent) {
        const float reward = rewards[entry.step * c.agents + agent];
        expect_one("reward", held_rewards[slot * c.agents + agent],
                   {clips ? std::clamp(reward, -1.0F, 1.0F) : reward});
      }
    }
  }
  expect_equal(stored_frames, held_frames);
  if (c.mask_size > 0) expect_equal(stored_masks, held_masks);
  expect_equal(stored_actions, held_actions);
  expect_equal(stored_ends, held_ends);
  expect_slots("usable", books.listed(books.usable, &SlotList::size), usable);

  // A retired slot has no ticket and an `ahead` of 1, and one that was never usable has all zeros.
  std::set<int> changed;
  for (int slot = 0; slot < std::ssize(info); ++slot) {
    expect_one("ticket", info[slot].ticket != 0 ? 1 : 0, {usable.contains(slot) ? 1.0 : 0.0});
    if (info[slot].ahead > 0) changed.insert(slot);
  }
  expect_slots("changes", books.listed(books.changes, &SlotList::changes), changed);
}

void check_count_slots(Trial& trial, int count) {
  std::vector<SlotList> lists(count);
  std::vector<Expected> expected;
  int total = 0;
  for (SlotList& list : lists) {
    list = {trial.index(4), -1, 0, 0};
    expected.push_back({1.0 * std::exchange(total, total + list.size)});
  }
  const auto counted = trial.state("lists", lists);
  trial.run(CountSlots{counted.data(), count});
  expect("starts", field_of(counted, &SlotList::start), expected);
}

void check_take_changes(Trial& trial, int rings) {
  ReplayBooks books = {};
  books.ring_count = rings;
  books.ring_size = 2;
  const int slots = 2 * rings;
  std::vector<SlotList> lists(books.list_count());
  std::vector<SlotInfo> info(slots);
  std::vector<std::int32_t> changes(slots);
  std::vector<std::uint8_t> changed(slots);
  std::vector<std::int32_t> expected;
  std::vector<std::uint32_t> tickets;
  for (int slot = 0; slot < slots; ++slot) {
    if (trial.chance(0.7)) continue;
    const int list = slot / (2 * rings_in_a_list);
    changes[books.first_slot_of(list) + lists[list].changes++] = slot;
    changed[slot] = 1;
    expected.push_back(slot);
    tickets.push_back(info[slot].ticket = trial.index(3));
  }
  const auto emptied = trial.state("lists", lists);
  const auto cleared = trial.state("changed", changed);
  books.lists = emptied.data();
  books.info = trial.input("info", info).data();
  books.changes = trial.input("changes", changes).data();
  books.changed = cleared.data();
  const auto count = trial.output<std::int32_t>("count", 1);
  const auto taken = trial.state("slots", std::vector<std::int32_t>(slots));
  const auto taken_tickets = trial.state("tickets", std::vector<std::uint32_t>(slots));
  trial.run(TakeChanges{books, taken.data(), taken_tickets.data(), count.data()});

  expect_equal(count, {static_cast<std::int32_t>(expected.size())});
  expected.resize(slots);
  tickets.resize(slots);
  expect_equal(taken, expected);
  expect_equal(taken_tickets, tickets);
  expect_equal(cleared, std::vector<std::uint8_t>(slots));
  expect("changes", field_of(emptied, &SlotList::changes), std::vector<Expected>(lists.size()));
}

}  // namespace

void add_store_steps(Table& table) {
  for (const StoreCase& c : {StoreCase{1, 2, 1, 1, false, 16, 1, 1, 0, 9},
                             {3, 9, 3, 2, false, 7, 3, 2, 5, 25},
                             {19, 7, 1, 3, false, 12, 1, 1, 0, 20},
                             {9, 6, 2, 1, true, 36, 1, 1, 3, 25},
                             {2, 4, 2, 1, false, 7059, 1, 1, 0, 6},
                             {300, 3, 1, 1, false, 16, 1, 1, 0, 5}}) {
    table.add(StoreSteps::name,
              fmt::format("{} rings of {} frames of {} bytes, in stacks of {}, {} steps ahead{}",
                          c.rings, c.ring_size, c.frame_bytes, c.stack, c.n_step,
                          c.whole_episodes ? ", whole episodes" : ""),
              [=](Trial& trial) { check_store_steps(trial, c); });
  }
  for (const int count : {1, 17, 65, 2100}) {
    table.add(CountSlots::name, fmt::format("{} lists", count),
              [=](Trial& trial) { check_count_slots(trial, count); });
    table.add(TakeChanges::name, fmt::format("{} rings", count),
              [=](Trial& trial) { check_take_changes(trial, count); });
  }
}

}  // namespace qflint::kernels::cases
