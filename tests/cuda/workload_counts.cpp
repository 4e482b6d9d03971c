#include "workload_counts.h"

#include <cuda_runtime.h>

#include <utility>

#include "agents/learner.h"
#include "agents/registry.h"
#include "cli/bench/workloads.h"
#include "train/collector.h"

namespace qflint::test {
namespace {

/// Without the check against the CPU, which would take longer than the count.
struct Unchecked final : Agent {
  explicit Unchecked(const AgentConfig& config) : Agent(make_learner(config)) {}
};

template <class Work>
WorkloadCounts count(Agent& agent, const Work& work) {
  Learner::of(agent).device().synchronize();
  const simt::Configured watched({.watched_blocks = 16});
  simt::take_counts();
  work();
  Learner::of(agent).device().synchronize();
  WorkloadCounts counts = {
      simt::take_counts().graph_nodes, simt::longest_chain(), simt::take_launches(), {}};
  for (const simt::Launch& launch : counts.launches) counts.traffic.add(launch.traffic);
  return counts;
}

}  // namespace

WorkloadCounts count_workload(const std::string& name, std::vector<std::string> assignments) {
  const bool whole_run = name.ends_with("-run");
  if (!whole_run)
    assignments.insert(assignments.end(), {"replay.capacity=2000", "learn_every=1e6"});
  cli::Arguments arguments;
  arguments.subject = name;
  arguments.assignments = std::move(assignments);
  arguments.device = "cuda";
  const cli::Workload workload = cli::load_workload(arguments);

  const simt::Configured h100({.multiprocessors = 132, .shared_bytes = 227 << 10});
  const std::unique_ptr<Env> env = workload.make_env();
  Unchecked agent({workload.config.agent, env->observation_space(), env->action_space()});
  const std::unique_ptr<VectorEnv> envs = make_envs(workload.make_env, agent.environments());
  const std::unique_ptr<Collector> collector = make_collector(agent, *envs, 0);
  const auto round = [&] { collector->step(Learner::of(agent), {}); };
  for (int i = 0; i < 8; ++i) round();
  if (whole_run) return count(agent, round);
  return count(agent, [&] { agent.learn(); });
}

}  // namespace qflint::test
