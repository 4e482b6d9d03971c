#include <utility>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

void check_tally_episodes(Trial& trial, int rows, int agents) {
  constexpr std::size_t steps = 7;
  const std::size_t size = static_cast<std::size_t>(rows) * agents;
  const auto flags = trial.input("flags", trial.bytes(steps * rows, 2 * StepFlag::success));
  const auto rewards = trial.input("rewards", trial.floats(steps * size));
  const auto returns = trial.state("returns", std::vector<double>(size));
  const auto finished_returns = trial.state("finished_returns", std::vector<double>(size));
  const auto lengths = trial.state("lengths", std::vector<std::int64_t>(rows));
  const auto finished = trial.state("finished", std::vector<EpisodeSums>(rows));
  const auto counts = trial.state<Counts>("counts", {{5, 6, 7}});
  for (std::size_t step = 0; step < steps; ++step) {
    trial.run(TallyEpisodes{rows, agents, flags.data() + step * rows, rewards.data() + step * size,
                            returns.data(), finished_returns.data(), lengths.data(),
                            finished.data(), counts.data()});
  }

  const std::vector<std::uint8_t> flag = flags.values();
  const std::vector<float> paid = rewards.values();
  const std::vector<EpisodeSums> sums = finished.values();
  std::vector<double> running(size);
  std::vector<double> done(size);
  std::vector<std::int64_t> running_steps(rows);
  double episodes = 7;
  for (int row = 0; row < rows; ++row) {
    double count = 0;
    double total = 0;
    double squares = 0;
    double successes = 0;
    for (std::size_t step = 0; step < steps; ++step) {
      const int now = flag[step * rows + row];
      const bool ends = (now & StepFlag::ended) != 0;
      double score = 0;
      for (int i = row * agents; i < (row + 1) * agents; ++i) {
        running[i] += paid[step * size + i];
        score += running[i] / agents;
        if (ends) done[i] += std::exchange(running[i], 0);
      }
      running_steps[row] = ends ? 0 : running_steps[row] + 1;
      if (!ends) continue;
      count += 1;
      total += score;
      squares += score * score;
      successes += (now & StepFlag::success) != 0 ? 1 : 0;
    }
    const double mean = count > 0 ? total / count : 0;
    const auto& [scores, finished_steps, finished_successes] = sums[row];
    expect("finished",
           {scores.count, scores.mean, scores.squared_deviations,
            static_cast<double>(finished_steps), static_cast<double>(finished_successes)},
           {{count},
            {mean, 1e-13},
            {squares - total * mean, 1e-12},
            {static_cast<double>(steps - running_steps[row])},
            {successes}});
    episodes += count;
  }
  expect_equal(returns, running);
  expect_equal(finished_returns, done);
  expect_equal(lengths, running_steps);
  expect("steps", field_of(counts, &Counts::steps), {{5.0 + steps * rows}});
  expect("episodes", field_of(counts, &Counts::episodes), {{episodes}});

  // All those flags stand for several ranks'.
  trial.run(TallyEpisodes{rows, agents, flags.data(), rewards.data(), returns.data(),
                          finished_returns.data(), lengths.data(), finished.data(), counts.data(),
                          flags.data(), static_cast<int>(flag.size())});
  expect("steps of all", field_of(counts, &Counts::steps), {{5.0 + 2 * steps * rows}});
  expect("episodes of all", field_of(counts, &Counts::episodes), {{2 * episodes - 7}});
}

}  // namespace

void add_tally_episodes(Table& table) {
  for (const auto& size : {std::array{1, 1}, {3, 2}, {65, 3}, {600, 1}}) {
    table.add(TallyEpisodes::name, fmt::format("{} environments of {} agents", size[0], size[1]),
              [=](Trial& trial) { check_tally_episodes(trial, size[0], size[1]); });
  }
}

}  // namespace qflint::kernels::cases
