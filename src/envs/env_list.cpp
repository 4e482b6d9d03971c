#include "envs/env_list.h"

#include <algorithm>
#include <utility>

#include "core/require.h"
#include "envs/library_env.h"

namespace qflint {
namespace {

/// Writes one environment's per-agent values into `all`, or `common` for each if `own` is empty.
template <class T>
void write_agents(std::span<const T> own, T common, int row, int rows, std::vector<T>& all) {
  if (own.empty() && all.empty()) return;
  if (all.empty()) all.resize(rows * own.size());
  const std::size_t agents = all.size() / rows;
  require(own.empty() || own.size() == agents,
          "expected rewards and terminations for {} agents, but got {}", agents, own.size());
  std::fill_n(&all[row * agents], agents, common);
  std::ranges::copy(own, &all[row * agents]);
}

}  // namespace

EnvList::EnvList(std::vector<std::unique_ptr<Env>> envs) : envs_(std::move(envs)) {
  require(!envs_.empty(), "a vector needs at least one environment");
  for (const std::unique_ptr<Env>& env : envs_) {
    require(env != nullptr, "the environment factory returned null");
    hosted_.push_back(dynamic_cast<const HostedEnv*>(env.get()));
  }
}

void EnvList::reset(std::span<const std::uint64_t> seeds, ObservationBatch& observations) {
  require(seeds.empty() || seeds.size() == envs_.size(), "expected {} seeds or none, but got {}",
          size(), seeds.size());
  for (int i = 0; i < size(); ++i) {
    observations.set(i, envs_[i]->reset(seeds.empty() ? std::nullopt : std::optional(seeds[i])));
  }
}

void EnvList::step(std::span<const Action> actions, VectorStep& step) {
  advance(actions, step);
  reset_ended(step);
}

void EnvList::reset_ended(VectorStep& step) {
  for (int i = 0; i < size(); ++i) {
    if ((step.terminated[i] | step.truncated[i]) != 0)
      step.observations.set(i, envs_[i]->reset({}));
  }
}

void EnvList::advance(std::span<const Action> actions, VectorStep& step) {
  require(actions.size() == envs_.size(), "expected {} actions, but got {}", size(),
          actions.size());
  check(step, size());
  for (int i = 0; i < size(); ++i) {
    const Step own = envs_[i]->step(actions[i]);
    step.rewards[i] = own.reward;
    step.terminated[i] = own.terminated ? 1 : 0;
    step.truncated[i] = own.truncated ? 1 : 0;
    step.skipped[i] = hosted_[i] != nullptr && hosted_[i]->restarted() ? 1 : 0;
    step.successes[i] = own.success;
    step.invalid[i] = own.invalid;

    const bool first_rewards = step.agent_rewards.empty();
    write_agents(own.rewards, own.reward, i, size(), step.agent_rewards);
    write_agents<std::uint8_t>(own.terminations, 0, i, size(), step.agent_terminations);
    for (int earlier = 0; first_rewards && !own.rewards.empty() && earlier < i; ++earlier) {
      write_agents<float>({}, step.rewards[earlier], earlier, size(), step.agent_rewards);
    }

    const bool ended = own.terminated || own.truncated;
    (ended ? step.final_observations : step.observations).set(i, own.observation);
  }
}

void check(const VectorStep& step, int size) {
  for (const std::ptrdiff_t entries :
       {std::ssize(step.rewards), std::ssize(step.terminated), std::ssize(step.truncated),
        std::ssize(step.skipped), std::ssize(step.successes), std::ssize(step.invalid)}) {
    require(entries == size, "a step of {} environments has a member with {} entries", size,
            entries);
  }
  for (const std::size_t entries : {step.agent_rewards.size(), step.agent_terminations.size()}) {
    require(entries == 0 || entries % size == 0,
            "a step of {} environments has {} values for their agents", size, entries);
  }
}

Step step_of(const VectorStep& step, int row) {
  const auto agents_of = [&](const auto& all) {
    const std::size_t agents = all.empty() ? 0 : all.size() / step.rewards.size();
    return std::span(all).subspan(row * agents, agents);
  };
  const bool ended = step.skipped[row] == 0 && (step.terminated[row] | step.truncated[row]) != 0;
  return {.observation = (ended ? step.final_observations : step.observations)[row],
          .reward = step.rewards[row],
          .terminated = step.terminated[row] != 0,
          .truncated = step.truncated[row] != 0,
          .success = step.successes[row],
          .rewards = agents_of(step.agent_rewards),
          .terminations = agents_of(step.agent_terminations),
          .invalid = step.invalid[row]};
}

const Hosted* host_of(const VectorEnv& envs) {
  const auto* list = dynamic_cast<const EnvList*>(&envs);
  return list != nullptr ? host_of((*list)[0]) : dynamic_cast<const Hosted*>(&envs);
}

std::unique_ptr<VectorEnv> make_vector_env(std::vector<std::unique_ptr<Env>> envs) {
  if (std::unique_ptr<VectorEnv> batch = envs::join_library_envs(envs)) return batch;
  return std::make_unique<EnvList>(std::move(envs));
}

}  // namespace qflint
