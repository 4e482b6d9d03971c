#include "train/collector.h"

#include "agents/group_configs.h"
#include "agents/sharing.h"
#include "core/require.h"
#include "envs/hosted_env.h"
#include "kernels/math/philox.h"
#include "train/device_collector.h"
#include "train/host_collector.h"

namespace qflint {

std::uint64_t environment_seed(std::int64_t run_seed, int index, std::int64_t start) {
  const kernels::RandomBits bits = random_bits(run_seed, kernels::Stream::seeds, start, index);
  return std::uint64_t{bits.x} << 32 | bits.y;
}

std::vector<std::uint64_t> environment_seeds(std::int64_t run_seed, int count, std::int64_t start) {
  std::vector<std::uint64_t> seeds(count);
  for (int i = 0; i < count; ++i) seeds[i] = environment_seed(run_seed, i, start);
  return seeds;
}

void CollectorState::visit(const Archive& archive) {
  archive.flag("restorable", restorable);
  archive.ragged("states", environments, &Environment::state);
  archive.column("ended", environments, &Environment::ended);
  archive.ragged("observations", environments, &Environment::observation);
  archive.ragged("masks", environments, &Environment::mask);
  archive.ragged("returns", environments, &Environment::returns);
  archive.column("lengths", environments, &Environment::length);
  archive.column("invalid", environments, &Environment::invalid, {.low = -1});
  tally.visit(archive.in("tally"));

  const Archive sums = archive.in("finished");
  if (archive.loading() ? !sums.has("returns") : finished.empty()) return;
  using kernels::EpisodeSums;
  using kernels::Moments;
  finished.resize(environments.size());
  std::vector<Moments> scores;
  for (const EpisodeSums& own : finished) scores.push_back(own.scores);
  constexpr double most = 0x1p36;  // So that all of them together cannot overflow.
  sums.column("episodes", scores, &Moments::count, {0, most});
  sums.column("means", scores, &Moments::mean);
  sums.column("squared_deviations", scores, &Moments::squared_deviations, {.low = 0});
  for (std::size_t i = 0; i < scores.size(); ++i) finished[i].scores = scores[i];
  sums.column("steps", finished, &EpisodeSums::steps, {0, most});
  sums.column("successes", finished, &EpisodeSums::successes, {0, most});
  sums.list("returns", finished_returns);
  sums.expect(finished_returns.size() % finished.size() == 0, "returns");
}

Tally CollectorState::whole_tally(bool has_goal) const {
  Tally whole = tally;
  for (std::size_t i = 0; i < finished.size(); ++i) {
    const std::size_t agents = finished_returns.size() / finished.size();
    whole.take(finished[i], std::span(finished_returns).subspan(i * agents, agents), has_goal);
  }
  return whole;
}

std::optional<std::string> Collector::restore_state(const CollectorState& state,
                                                    std::int64_t steps) {
  restore_sums(state);
  if (steps == 0) return {};  // The environments are already in their seeded initial states.
  try {
    require(state.restorable, "they cannot save their state");
    restore_environments(state);
    return {};
  } catch (const InputError& error) {
    start(steps);
    return fmt::format("the environments start new episodes ({})", error.what());
  }
}

std::unique_ptr<Collector> make_collector(Agent& agent, VectorEnv& envs, std::int64_t seed) {
  require(envs.size() == agent.environments(), "the agent has environments = {}, but was given {}",
          agent.environments(), envs.size());
  seed = seed_of_rank(seed, Learner::of(agent).config().ranks());
  if (is_in_groups(Learner::of(agent).config())) return std::make_unique<HostCollector>(envs, seed);
  std::vector<envs::DynamicsEnv*> batch = DeviceCollector::batch_of(envs, SingleLearner::of(agent));
  if (batch.empty()) return std::make_unique<HostCollector>(envs, seed);
  return std::make_unique<DeviceCollector>(SingleLearner::of(agent), std::move(batch), seed);
}

std::unique_ptr<VectorEnv> make_envs(const EnvFactory& make_env, int count) {
  std::vector<std::unique_ptr<Env>> envs(count);
  std::ranges::generate(envs, std::ref(make_env));
  return make_vector_env(std::move(envs));
}

int team_size(const VectorEnv& envs) {
  const Hosted* host = host_of(envs);
  return host != nullptr ? host->team_size() : agent_count(envs.action_space());
}

}  // namespace qflint
