// Times the training loop itself, less its evaluations and its files.
#include <numeric>

#include "agents/learner.h"
#include "agents/single_learner.h"
#include "cli/bench/floor.h"
#include "cli/bench/timing.h"
#include "core/require.h"
#include "train/collector.h"

namespace qflint::cli {

/// One call is the steps from one burst of updates to the next, and those updates. In a workload
/// that makes none, it is one step of every environment.
Measurement time_training(const Workload& workload, double seconds) {
  const std::unique_ptr<Env> env = workload.make_env();
  const std::unique_ptr<Agent> agent = make_agent(workload.config.agent, *env, workload.ranks);
  const std::unique_ptr<VectorEnv> envs = make_envs(workload.make_env, agent->environments());
  const std::unique_ptr<Collector> collector =
      make_collector(*agent, *envs, workload.config.train.seed);
  kernels::Device& device = Learner::of(*agent).device();
  const Counts& counts = SingleLearner::of(*agent).core().counters.on_host;

  std::int64_t rounds = 0;
  const auto round = [&](const Lap& lap) {
    const Counts before = counts;
    do {
      require(counts.steps - before.steps < workload.config.train.steps,
              "these settings make no update in {} steps", workload.config.train.steps);
      collector->step(Learner::of(*agent), lap);
    } while (workload.learns && counts.updates == before.updates);
    ++rounds;
  };
  round({});
  const Counts first = counts;

  // GPU work is asynchronous, so several rounds are timed together, up to one synchronisation.
  const int calls = device.name().starts_with("cuda") ? 32 : 1;
  const auto work = [&] {
    for (int i = 0; i < calls; ++i) round({});
    device.synchronize();
  };
  Measurement result = {agent->device(), time_calls(seconds, work, calls), 0, device.precision()};
  const auto each_round = [&](std::int64_t total) {
    return static_cast<double>(total) / static_cast<double>(rounds - 1);
  };
  RunFigures run = {each_round(counts.steps - first.steps), 0, {}};
  const std::vector<double>& times = result.microseconds;
  run.steps_per_second =
      1e6 * run.steps * static_cast<double>(times.size()) / std::reduce(times.begin(), times.end());
  result.multiply_adds = each_round(counts.updates - first.updates) *
                             multiply_adds_to_learn(workload.config.agent, *env) +
                         run.steps * multiply_adds_to_act(*agent);

  // Synchronising after each phase slows the loop, so the phases are timed in further rounds.
  Clock::time_point latest;
  const Lap lap = [&](Phase phase) {
    device.synchronize();
    const Clock::time_point now = Clock::now();
    run.shares[static_cast<int>(phase)] += std::chrono::duration<double>(now - latest).count();
    latest = now;
  };
  round(lap);
  run.shares = {};
  latest = Clock::now();
  time_calls(seconds / 5, [&] { round(lap); });
  const double total = std::reduce(run.shares.begin(), run.shares.end());
  for (double& share : run.shares) share /= total;
  result.run = run;
  return result;
}

}  // namespace qflint::cli
