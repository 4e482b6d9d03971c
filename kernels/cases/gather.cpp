// The reference reads plain histories, one per environment. Only the device sees rings.
#include <algorithm>
#include <cstring>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

using Bytes = std::vector<std::uint8_t>;

struct GatherCase {
  int rows = 65;
  int frame_bytes = 28;
  int stack = 1;
  int n_step = 1;
  int rings = 3;
  int ring_size = 23;
  int action_size = 1;
  int agents = 1;
  int mask_size = 0;
  Relabelling relabelling = {};
  bool absences = false;
  bool spans = false;

  [[nodiscard]] bool hindsight() const { return relabelling.strategy != Hindsight::none; }
};

/// An observation, and what followed it.
struct Moment {
  int age;
  int remaining;  ///< Steps to the episode's final observation.
  Bytes frame, mask, terminated;
  std::vector<std::uint32_t> action;
  std::vector<float> rewards;
};

std::vector<float> goal_in(const Moment& moment, const Relabelling& relabelling, int start) {
  std::vector<float> goal(relabelling.size);
  std::memcpy(goal.data(), &moment.frame[start * sizeof(float)], goal.size() * sizeof(float));
  return goal;
}

void put_goal(Bytes& frame, int start, const std::vector<float>& goal) {
  std::memcpy(&frame[start * sizeof(float)], goal.data(), goal.size() * sizeof(float));
}

/// Goals differ only in their first and last values, on a coarse grid, so that many match.
std::vector<float> random_goal(Trial& trial, int size) {
  std::vector<float> goal(size, 1);
  goal.front() = 0.5F * static_cast<float>(trial.index(2));
  goal.back() = 0.5F * static_cast<float>(trial.index(3));
  return goal;
}

/// Whole episodes, enough to go round a ring more than once.
std::vector<Moment> random_history(Trial& trial, const GatherCase& c) {
  const Relabelling& relabelling = c.relabelling;
  std::vector<Moment> history;
  for (const int least = c.ring_size + trial.index(c.ring_size); std::ssize(history) < least;) {
    const int steps = 1 + trial.index(9);
    const std::vector<float> desired = random_goal(trial, std::max(1, relabelling.size));
    for (int age = 0; age <= steps; ++age) {
      const std::vector<std::int32_t> action = trial.indices(c.action_size, 1 << 30);
      Moment moment = {age,
                       steps - age,
                       trial.bytes(c.frame_bytes),
                       trial.bytes(c.mask_size, 2),
                       trial.bytes(c.agents, c.absences                         ? 3
                                             : age == steps - 1 || c.agents > 1 ? 2
                                                                                : 1),
                       {action.begin(), action.end()},
                       trial.floats(c.agents)};
      if (c.hindsight()) {
        put_goal(moment.frame, relabelling.achieved, random_goal(trial, relabelling.size));
        put_goal(moment.frame, relabelling.desired, desired);
      }
      history.push_back(std::move(moment));
    }
  }
  return history;
}

template <class T>
void append(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

/// One row of a batch.
struct Row {
  const Moment* now;  ///< Within a history, so now[k] is k steps later.
  std::int32_t slot;
  std::uint32_t ticket;
  int kept;  ///< Earlier observations of the episode that the ring still holds.
  int span;
  std::vector<float> goal = {};  ///< Empty unless the row is relabelled.

  [[nodiscard]] bool one_leaves_at(int k) const {
    return !std::ranges::equal(now[k - 1].terminated, now[k].terminated,
                               [](int was, int is) { return was != 0 || is != absent_agent; });
  }
};

/// A replay on the device, and a batch drawn from it.
struct Batch {
  Batch(Trial& trial, const GatherCase& c) : histories(c.rings) {
    for (std::vector<Moment>& history : histories) history = random_history(trial, c);
    std::vector<Row> usable;
    const ReplayView replay = fill_rings(trial, c, usable);
    std::vector<std::int32_t> slots, spans;
    for (int i = 0; i < c.rows; ++i) {
      Row& row = rows.emplace_back(usable[trial.index(static_cast<int>(usable.size()))]);
      slots.push_back(row.slot);
      if (c.spans) spans.push_back(row.span = trial.index(c.n_step + 1));
      if (c.hindsight()) relabel(row, c.relabelling, trial.drawn_bits(Stream::hindsight, i));
    }
    selection = {replay, trial.input("slots", slots).data(), c.rows, c.n_step, c.relabelling};
    if (c.spans) selection.spans = trial.input("spans", spans).data();
    if (c.hindsight()) selection.relabelling.draw = trial.draw();
  }

  ReplayView fill_rings(Trial& trial, const GatherCase& c, std::vector<Row>& usable) const {
    Moment all = {};
    std::vector<SlotInfo> info;
    std::vector<std::int32_t> oldest;
    for (const std::vector<Moment>& history : histories) {
      const int first = static_cast<int>(history.size()) - c.ring_size;
      oldest.push_back(static_cast<int>(info.size()) + first % c.ring_size);
      for (int position = 0; position < c.ring_size; ++position) {
        const int earlier = (position + c.ring_size - first % c.ring_size) % c.ring_size;
        const Moment& now = history[first + earlier];
        const auto slot = static_cast<std::int32_t>(info.size());
        const bool whole = now.remaining > 0 && std::min(now.age, c.stack - 1) <= earlier;
        const std::uint32_t ticket = whole ? 1 + trial.index(1 << 30) : 0;
        if (whole) usable.push_back({&now, slot, ticket, std::min(now.age, earlier), c.n_step});
        info.push_back(
            {ticket, now.age, c.hindsight() ? now.remaining : std::min(now.remaining, c.n_step)});
        append(all.frame, now.frame);
        append(all.action, now.action);
        append(all.rewards, now.rewards);
        append(all.terminated, now.terminated);
        append(all.mask, now.mask);
      }
    }
    const auto frames = trial.input("replay observations", all.frame, frame_layout(c));
    return {c.ring_size,
            c.frame_bytes,
            c.action_size,
            c.agents,
            c.mask_size,
            reinterpret_cast<const std::byte*>(frames.data()),
            trial.input("replay actions", all.action).data(),
            trial.input("replay rewards", all.rewards).data(),
            trial.input("replay terminated", all.terminated).data(),
            trial.input("replay masks", all.mask).data(),
            trial.input("replay info", info).data(),
            trial.input("replay oldest", oldest).data()};
  }

  static Layout frame_layout(const GatherCase& c) {
    return {.alignment = c.frame_bytes % 4 == 0 ? 4U : 1U};
  }

  static void relabel(Row& row, const Relabelling& relabelling, RandomBits bits) {
    if ((bits.z >> 8) * 0x1p-24 >= relabelling.share) return;
    const int last = row.now->remaining;
    int first = 1;
    if (relabelling.strategy == Hindsight::final) first = last;
    if (relabelling.strategy == Hindsight::episode) first = 1 - row.kept;
    const Moment& chosen = row.now[first + drawn_index(bits, last - first + 1)];
    row.goal = goal_in(chosen, relabelling, relabelling.achieved);
  }

  std::vector<std::vector<Moment>> histories;
  std::vector<Row> rows;
  Selection selection = {};
};

struct Goals {
  std::vector<float> achieved, desired;
};

Goals goals_of_pair(const GatherCase& c, const Row& row, int pair) {
  const Moment& after = row.now[std::min({pair + 1, c.n_step, row.now->remaining})];
  const bool real = pair == c.n_step || row.goal.empty();
  return {goal_in(after, c.relabelling, c.relabelling.achieved),
          real ? goal_in(after, c.relabelling, c.relabelling.desired) : row.goal};
}

/// The reward and the success of each of a batch's pairs. A custom match's are arbitrary.
struct Verdicts {
  Verdicts(Trial& trial, const GatherCase& c, const Batch& batch) {
    const Relabelling& relabelling = c.relabelling;
    for (int i = 0; c.hindsight() && i < c.rows * (c.n_step + 1); ++i) {
      const Goals pair = goals_of_pair(c, batch.rows[i / (c.n_step + 1)], i % (c.n_step + 1));
      double distance = 0;
      for (int j = 0; j < relabelling.size; ++j) {
        distance = std::hypot(distance, pair.achieved[j] - pair.desired[j]);
      }
      const bool custom = relabelling.match == Goal::Match::custom;
      const bool success = custom ? trial.chance(0.3) : distance <= relabelling.threshold;
      const float reward = success ? relabelling.success_reward : relabelling.failure_reward;
      successes.push_back(success ? 1 : 0);
      rewards.push_back(custom ? trial.uniform() : reward);
    }
  }

  std::vector<float> rewards;
  Bytes successes;
};

void append_stack(Bytes& frames, const GatherCase& c, const Row& row, int last) {
  for (int k = last - c.stack + 1; k <= last; ++k) {
    const bool in_episode = row.now->age + k >= 0;
    Bytes frame = in_episode ? row.now[k].frame : Bytes(c.frame_bytes);
    if (in_episode && !row.goal.empty()) put_goal(frame, c.relabelling.desired, row.goal);
    append(frames, frame);
  }
}

struct Gathered {
  void add(const GatherCase& c, double gamma, const Row& row, const Verdicts& verdicts) {
    const std::size_t pairs = tickets.size() * (c.n_step + 1);
    const bool relabelled = !row.goal.empty();
    const auto ends_in_success = [&](int pair) {
      return relabelled && c.relabelling.success_terminates &&
             verdicts.successes[pairs + pair] != 0;
    };
    int m = std::min(1, row.span);
    while (m < std::min(row.span, row.now->remaining) && !ends_in_success(m - 1) &&
           !row.one_leaves_at(m)) {
      ++m;
    }
    for (int agent = 0; agent < c.agents; ++agent) {
      int last = 0;  // Of the agent's own steps.
      while (last < m - 1 && row.now[last].terminated[agent] == 0) ++last;
      Sum sum;
      for (int k = 0; k <= last && k < m; ++k) {
        const double reward = relabelled ? verdicts.rewards[pairs + k] : row.now[k].rewards[agent];
        sum.add(within(k, std::pow(gamma, k) * reward));
      }
      const bool terminated =
          m > 0 && (ends_in_success(m - 1) ||
                    (row.now[last].terminated[agent] != 0 && !ends_in_success(c.n_step)));
      presence.push_back(row.now->terminated[agent] == absent_agent ? 0 : 1);
      returns.push_back(sum.total());
      discounts.push_back(within(m, terminated ? 0 : std::pow(gamma, m)));
    }
    append_stack(observations, c, row, 0);
    append_stack(next_observations, c, row, m);
    append(actions, row.now->action);
    append(masks, row.now->mask);
    append(next_masks, row.now[m].mask);
    tickets.push_back(row.ticket);
  }

  Bytes observations, next_observations, masks, next_masks;
  std::vector<std::uint32_t> actions, tickets;
  std::vector<Expected> returns, discounts;
  std::vector<float> presence;
};

void check_gather(Trial& trial, const GatherCase& c) {
  constexpr float gamma = 0.9F;
  Batch batch(trial, c);
  const Verdicts verdicts(trial, c, batch);
  Gathered expected;
  for (const Row& row : batch.rows) expected.add(c, gamma, row, verdicts);
  if (c.relabelling.match == Goal::Match::custom) {
    Relabelling& relabelling = batch.selection.relabelling;
    relabelling.judged_rewards = trial.input("judged_rewards", verdicts.rewards).data();
    relabelling.judged_successes = trial.input("judged_successes", verdicts.successes).data();
  }

  const std::size_t bytes = expected.observations.size();
  const auto frames = trial.output<std::uint8_t>("observations", bytes, Batch::frame_layout(c));
  const auto next = trial.output<std::uint8_t>("next_observations", bytes, Batch::frame_layout(c));
  const auto actions = trial.output<std::uint32_t>("actions", expected.actions.size());
  const auto returns = trial.output("returns", expected.returns.size());
  const auto discounts = trial.output("discounts", expected.discounts.size());
  const auto masks = trial.output<std::uint8_t>("next_masks", expected.next_masks.size());
  const auto own_masks = trial.output<std::uint8_t>("masks", expected.masks.size());
  const auto tickets = trial.output<std::uint32_t>("tickets", c.rows);
  const auto presence = trial.output("presence", expected.presence.size());
  trial.run(Gather{batch.selection, c.stack, gamma, reinterpret_cast<std::byte*>(frames.data()),
                   reinterpret_cast<std::byte*>(next.data()), actions.data(), returns.data(),
                   discounts.data(), masks.data(), tickets.data(), own_masks.data(),
                   c.absences ? presence.data() : nullptr});

  if (c.absences) expect_equal(presence, expected.presence);
  expect_equal(tickets, expected.tickets);
  expect_equal(actions, expected.actions);
  expect(returns, expected.returns);
  expect(discounts, expected.discounts);
  expect_equal(masks, expected.next_masks);
  expect_equal(own_masks, expected.masks);
  expect_equal(frames, expected.observations);
  expect_equal(next, expected.next_observations);

  const auto alone =
      trial.output<std::uint8_t>("observations alone", bytes, Batch::frame_layout(c));
  const auto actions_alone = trial.output<std::uint32_t>("actions alone", expected.actions.size());
  trial.run(Gather{batch.selection, c.stack, gamma, reinterpret_cast<std::byte*>(alone.data()),
                   nullptr, actions_alone.data(), nullptr, nullptr, nullptr, nullptr});
  expect_equal(alone, expected.observations);
  expect_equal(actions_alone, expected.actions);
}

void check_gather_goals(Trial& trial, const GatherCase& c) {
  const Batch batch(trial, c);
  Goals expected;
  for (const Row& row : batch.rows) {
    for (int pair = 0; pair <= c.n_step; ++pair) {
      const Goals goals = goals_of_pair(c, row, pair);
      append(expected.achieved, goals.achieved);
      append(expected.desired, goals.desired);
    }
  }
  const auto achieved = trial.output("achieved", expected.achieved.size());
  const auto desired = trial.output("desired", expected.desired.size());
  trial.run(GatherGoals{batch.selection, achieved.data(), desired.data()});
  expect_equal(achieved, expected.achieved);
  expect_equal(desired, expected.desired);
}

void add_gather_case(Table& table, const GatherCase& c) {
  const Relabelling& relabelling = c.relabelling;
  std::string name = fmt::format("{} rows, {} frames of {} bytes, {} steps, {} agents, masks of {}",
                                 c.rows, c.stack, c.frame_bytes, c.n_step, c.agents, c.mask_size);
  if (c.hindsight()) {
    constexpr std::array strategies = {"", "final", "future", "episode"};
    constexpr std::array matches = {"exact", "distance", "custom"};
    name +=
        fmt::format(", {} goals, {} match{}", strategies[static_cast<int>(relabelling.strategy)],
                    matches[static_cast<int>(relabelling.match)],
                    relabelling.success_terminates ? " that terminates" : "");
  }
  if (c.absences) name += ", absences";
  if (c.spans) name += ", spans";
  table.add(Gather::name, name, [=](Trial& trial) { check_gather(trial, c); });
  if (relabelling.match != Goal::Match::custom) return;
  table.add(GatherGoals::name, name, [=](Trial& trial) { check_gather_goals(trial, c); });
}

void add_hindsight_cases(Table& table, Hindsight strategy, Goal::Match match, bool terminates) {
  const Relabelling small = {.strategy = strategy,
                             .share = 0.8F,
                             .size = 3,
                             .achieved = 1,
                             .desired = 4,
                             .match = match,
                             .threshold = match == Goal::Match::distance ? 0.5F : 0,
                             .success_reward = 2,
                             .failure_reward = -1,
                             .success_terminates = terminates};
  add_gather_case(table, {.relabelling = small});
  add_gather_case(table, {.stack = 3, .n_step = 3, .mask_size = 3, .relabelling = small});
  if (!terminates) return;
  Relabelling wide = small;
  wide.share = 1;
  wide.size = 50;
  wide.achieved = 50;
  wide.desired = 0;
  add_gather_case(table, {.rows = 17, .frame_bytes = 400, .n_step = 2, .relabelling = wide});
}

}  // namespace

void add_gather(Table& table) {
  for (const int frame_bytes : {1, 3, 4, 16, 17, 32, 65, 400}) {
    add_gather_case(table, {.rows = 17, .frame_bytes = frame_bytes});
    add_gather_case(table, {.frame_bytes = frame_bytes, .stack = 4, .n_step = 3, .mask_size = 5});
  }
  add_gather_case(table, {.rows = 1, .rings = 1});
  add_gather_case(table, {.rows = 1100, .frame_bytes = 8, .n_step = 12, .rings = 17});
  add_gather_case(table,
                  {.rows = 29, .frame_bytes = 7056, .stack = 4, .rings = 1, .ring_size = 11});
  add_gather_case(table,
                  {.rows = 3, .frame_bytes = 2051, .stack = 2, .rings = 1, .mask_size = 300});
  add_gather_case(table, {.n_step = 2, .action_size = 4, .agents = 2});
  add_gather_case(table, {.n_step = 4, .mask_size = 3, .absences = true, .spans = true});
  add_gather_case(table, {.n_step = 3, .action_size = 3, .agents = 3, .absences = true});
  add_gather_case(table, {.stack = 2, .n_step = 3, .spans = true});
  add_gather_case(table, {.rows = 3, .action_size = 65, .agents = 35});
  for (const Hindsight strategy : {Hindsight::final, Hindsight::future, Hindsight::episode}) {
    for (const auto match : {Goal::Match::exact, Goal::Match::distance, Goal::Match::custom}) {
      for (const bool terminates : {false, true}) {
        add_hindsight_cases(table, strategy, match, terminates);
      }
    }
  }
}

}  // namespace qflint::kernels::cases
