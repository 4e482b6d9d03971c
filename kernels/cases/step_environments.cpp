#include <algorithm>
#include <bit>

#include "kernels/cases/table.h"
#include "kernels/eigen/kernels.h"

namespace qflint::kernels::cases {
namespace {

/// The same arrays twice: on the device, and on the host for the plain kernel.
template <class T>
struct Twin {
  Twin(Trial& trial, const char* name, std::vector<T> values)
      : host(std::move(values)), device(trial.state(name, host, {.alignment = 8})) {}

  std::vector<T> host;
  Array<T> device;
};

/// A device's exp and log may differ from the host's in the last bit of a double.
void expect_same(const Twin<float>& twin) {
  std::vector<Expected> expected;
  for (const float value : twin.host) expected.push_back({value, ulp * std::abs(value) + 1e-12});
  expect(twin.device, expected);
}

/// The plain kernel is the host's version, which tests/envs holds to Gymnasium's trajectories.
template <class Task>
void check_step_environments(Trial& trial, const Task& task, int rows) {
  constexpr int steps = 12;
  const detail::TaskDescription about = detail::describe(task);
  const int size = static_cast<int>(about.observations.size());
  const int action_size = static_cast<int>(about.actions.low.size());
  const auto each = [&](std::size_t width) { return rows * width; };

  std::vector<detail::Episode> seeded(rows);
  std::ranges::fill(std::as_writable_bytes(std::span(seeded)), std::byte{0});  // And their padding.
  for (detail::Episode& episode : seeded) {
    episode.random.seed = trial.index(1 << 30);
    episode.random.stream = Stream::environment;
  }
  Twin episodes(trial, "episodes", seeded);
  Twin states(trial, "states", std::vector<std::uint8_t>(each(about.state_bytes)));
  Twin flags(trial, "flags", std::vector<std::uint8_t>(rows, StepFlag::ended));
  Twin observations(trial, "observations", std::vector<float>(each(size)));
  Twin next(trial, "next_observations", observations.host);
  Twin rewards(trial, "rewards", std::vector<float>(each(about.agents)));
  Twin terminated(trial, "terminated", std::vector<std::uint8_t>(rewards.host.size()));
  std::vector<std::int32_t> words(steps * each(std::max(action_size, 1)));
  for (std::int32_t& word : words) {
    word = action_size == 0 ? trial.index(about.actions.count)
                            : std::bit_cast<std::int32_t>(
                                  trial.uniform(about.actions.low[0], about.actions.high[0]));
  }
  Twin actions(trial, "actions", words);

  std::vector<int> lengths(rows);
  for (int step = 0; step < steps; ++step) {
    const auto batch = [&](const auto& data) {
      return detail::EnvironmentBatch{rows,
                                      size,
                                      action_size,
                                      data(states),
                                      data(episodes),
                                      data(flags),
                                      data(observations),
                                      data(actions) + step * words.size() / steps,
                                      data(next),
                                      data(rewards),
                                      data(terminated)};
    };
    const std::vector<std::uint8_t> before = flags.host;
    for (const detail::Stage stage : {detail::Stage::reset, detail::Stage::step}) {
      trial.run(
          StepEnvironments{task, stage, batch([](auto& twin) { return twin.device.data(); })});
      eigen::run(StepEnvironments{task, stage, batch([](auto& twin) { return twin.host.data(); })});
    }
    expect_same(observations);
    expect_same(next);
    expect_same(rewards);
    expect_equal(terminated.device, terminated.host);

    std::vector<std::uint8_t> expected(rows);
    for (int row = 0; row < rows; ++row) {
      const bool starts = (before[row] & StepFlag::ended) != 0;
      lengths[row] = starts ? 1 : lengths[row] + 1;
      const bool terminates = terminated.host[each(about.agents) / rows * row] != 0;
      expected[row] = (starts ? StepFlag::starts : 0) |
                      (terminates || lengths[row] == task.time_limit ? StepFlag::ended : 0) |
                      (terminates && about.observations.goal ? StepFlag::success : 0);
    }
    expect_equal(flags.device, expected);
  }
}

template <class Task>
void add_task(Table& table, const char* name, const Task& task) {
  for (const int rows : {1, 19, 131}) {
    table.add(StepEnvironments::name, fmt::format("{} of {}", rows, name),
              [=](Trial& trial) { check_step_environments(trial, task, rows); });
  }
}

}  // namespace

void add_step_environments(Table& table) {
  add_task(table, "cartpole", tasks::CartPole());
  add_task(table, "acrobot", tasks::Acrobot());
  add_task(table, "mountaincar", tasks::MountainCar());
  add_task(table, "pendulum", tasks::Pendulum());
  add_task(table, "bitflip", tasks::BitFlip{3});
  add_task(table, "spread", tasks::Spread());
}

}  // namespace qflint::kernels::cases
