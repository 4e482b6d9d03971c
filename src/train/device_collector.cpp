#include "train/device_collector.h"

#include <algorithm>
#include <utility>

#include "core/observation_copy.h"
#include "envs/env_list.h"
#include "nn/state.h"

namespace qflint {

using envs::DynamicsEnv;
using kernels::StepFlag;

std::vector<DynamicsEnv*> DeviceCollector::batch_of(VectorEnv& envs, const SingleLearner& learner) {
  const auto* list = dynamic_cast<EnvList*>(&envs);
  if (list == nullptr) return {};
  std::vector<DynamicsEnv*> batch;
  for (int i = 0; i < list->size(); ++i) {
    batch.push_back(envs::as_dynamics((*list)[i]));
    if (batch[i] == nullptr || !batch[i]->batches_with(*batch[0])) return {};
  }

  const ObservationSpace& seen = learner.config().observations;
  const ActionSpace& done = learner.config().actions;
  const detail::TaskDescription& task = batch[0]->description();
  const StoreShape& stored = learner.loop().shape();
  const bool same_spaces =
      seen.type == ElementType::float32 && seen.shape == task.observations.shape &&
      done.count == task.actions.count && done.low == task.actions.low &&
      done.high == task.actions.high && stored.agents == task.agents && done.choices.empty();
  const bool as_they_are = stored.stack == 1 && stored.mask_size == 0 && !stored.compact &&
                           std::cmp_equal(stored.frame_bytes, seen.size() * sizeof(float)) &&
                           !learner.core().frames.has_parts();
  const bool judged = stored.whole_episodes && seen.goal->match == Goal::Match::custom;
  if (!same_spaces || !as_they_are || judged || !learner.device().can_step(batch[0]->task()))
    return {};
  return batch;
}

DeviceCollector::DeviceCollector(SingleLearner& learner, std::vector<DynamicsEnv*> hosts,
                                 std::int64_t seed)
    : learner_(learner),
      actor_(learner.algorithm().actor()),
      hosts_(std::move(hosts)),
      task_(hosts_[0]->description()),
      seed_(seed),
      rows_(learner.environments()),
      envs_(learner.device(), *hosts_[0], rows_, actor_.batch().vectors(),
            actor_.batch().actions()),
      places_(task_, rows_),
      returns_(learner.device(), envs_.rewards.size()),
      finished_returns_(learner.device(), returns_.size()),
      lengths_(learner.device(), rows_),
      finished_(learner.device(), rows_),
      all_flags_(learner.device(), learner.config().sharing ? all_rows() : 0),
      round_(learner.loop().record([this] { collect({}); }, steps(), task_.time_limit)) {
  DynamicsEnv spare = *hosts_[0];
  if (learner.device().needs_self_check()) envs::check_against_host(learner.device(), spare);
  if (!spare.is_built_in()) watch_random_play(spare);
  start(0);
}

DeviceCollector::~DeviceCollector() {
  try {
    if (lent_) learner_.recall();
  } catch (const Error&) {  // A failed device reports its error again at its next use.
  }
}

void DeviceCollector::collect(const Lap& lap) {
  envs_.reset();
  if (lap) lap(Phase::environment);
  actor_.forward(nullptr, actor_.advancing(envs_.flags.data()));
  actor_.choose(envs_.flags.data(), nullptr);
  if (lap) lap(Phase::acting);
  envs_.step();
  if (Ranks* ranks = learner_.config().ranks()) {
    learner_.device().run(kernels::AllGather{ranks, "steps", envs_.flags.data(), all_flags_.data(),
                                             envs_.flags.size()});
  }
  learner_.device().run(
      kernels::TallyEpisodes{rows_, task_.agents, envs_.flags.data(), envs_.rewards.data(),
                             returns_.data(), finished_returns_.data(), lengths_.data(),
                             finished_.data(), learner_.core().counters.on_device.data(),
                             all_flags_.data(), static_cast<int>(all_flags_.size())});
  if (lap) lap(Phase::environment);
  actor_.observe(envs_.flags.data());
}

kernels::StepBatch DeviceCollector::steps() const {
  return {.rows = rows_,
          .flags = envs_.flags.data(),
          .frames = actor_.batch().observations(),
          .masks = nullptr,
          .actions = actor_.batch().stored_actions(),
          .rewards = envs_.rewards.data(),
          .terminated = envs_.terminated.data(),
          .next_frames = reinterpret_cast<const std::byte*>(envs_.next_observations.data()),
          .next_masks = nullptr};
}

void DeviceCollector::step(Learner& /*learner*/, const Lap& lap) {
  learner_.compare_with_ranks(false);
  int cut = lent_ ? 0 : lend();
  if (learner_.config().sharing) cut = 0;  // The other ranks could not count them too.
  Counters& counters = learner_.core().counters;
  counters.on_host.steps += all_rows();
  if (!lap && cut == 0) return round_->run(all_rows(), {});
  if (!storing_) storing_ = learner_.loop().record([] {}, steps(), task_.time_limit);
  collect(lap);
  // As in Agent::step, episodes that were cut short are counted after the new ones' first step.
  if (cut > 0) visit_on_host(counters.on_device, [&](Counts& counts) { counts.episodes += cut; });
  storing_->run(all_rows(), lap);
}

int DeviceCollector::lend() {
  const int cut = learner_.lend(places_.latest, places_.flags, [this] {
    lent_ = false;
    envs_.flags.download(places_.flags);
    envs_.next_observations.download(places_.latest);
    learner_.take_back(places_.latest, places_.flags);
  });
  lent_ = true;
  envs_.flags.upload(places_.flags);
  return cut;
}

void DeviceCollector::check() {
  learner_.recall();
  const auto bad = std::ranges::find_if(
      places_.flags, [](int flags) { return (flags & StepFlag::bad_outcome) != 0; });
  require(bad == places_.flags.end(),
          "by step {}, environment {} gave an observation or a reward that is not finite",
          learner_.counts().steps, bad - places_.flags.begin());
}

/// The host never sees the run's own steps, so it checks some random play for warnings instead.
void DeviceCollector::watch_random_play(DynamicsEnv& env) {
  constexpr int steps = 2000;
  if (task_.agents == 1 && !task_.observations.goal) return;
  const ActionSpace& space = task_.actions;
  kernels::Random random;
  std::vector<float> values(space.low.size());
  env.reset(0);
  for (int i = 0; i < steps; ++i) {
    for (std::size_t j = 0; j < values.size(); ++j) {
      values[j] = static_cast<float>(random.uniform(space.low[j], space.high[j]));
    }
    const Step step = env.step(space.continuous() ? Action(values) : random.index(space.count));
    learner_.watch(0, {{}, {}, step.reward, step.observation, false, false, step.rewards});
    if (env.has_ended()) env.reset({});
  }
}

std::optional<Score> DeviceCollector::take_score() {
  const CollectorState sums = {{},
                               true,
                               std::exchange(restored_, Tally()),
                               finished_.to_vector(),
                               finished_returns_.to_vector()};
  finished_.clear();
  finished_returns_.clear();
  return sums.whole_tally(task_.observations.goal.has_value()).score();
}

CollectorState DeviceCollector::save_state() {
  learner_.recall();
  envs_.download(places_);
  const std::vector<double> returns = returns_.to_vector();
  const std::vector<std::int64_t> lengths = lengths_.to_vector();
  CollectorState state = {
      {}, true, restored_, finished_.to_vector(), finished_returns_.to_vector()};
  for (int i = 0; i < rows_; ++i) {
    DynamicsEnv& env = *hosts_[i];
    places_.give(i, env);
    const auto own =
        std::span(returns).subspan(static_cast<std::size_t>(i) * task_.agents, task_.agents);
    state.environments.push_back({.state = env.save_state().value(),
                                  .ended = env.has_ended(),
                                  .observation = to_bytes(env.shown(), task_.observations),
                                  .mask = {},
                                  .returns = {own.begin(), own.end()},
                                  .length = lengths[i]});
  }
  return state;
}

void DeviceCollector::restore_sums(const CollectorState& state) {
  const bool fits = state.finished_returns.size() == finished_returns_.size();
  restored_ = fits ? state.tally : state.whole_tally(task_.observations.goal.has_value());
  if (!fits) return;
  finished_.upload(state.finished);
  finished_returns_.upload(state.finished_returns);
}

void DeviceCollector::restore_environments(const CollectorState& state) {
  std::vector<double> returns;
  std::vector<std::int64_t> lengths;
  for (int i = 0; i < rows_; ++i) {
    const CollectorState::Environment& saved = state.environments[i];
    require(!saved.state.empty(), "one had not begun");
    hosts_[i]->restore_state(saved.state);
    places_.take(i, *hosts_[i]);
    returns.insert(returns.end(), saved.returns.begin(), saved.returns.end());
    returns.resize((i + std::size_t{1}) * task_.agents);
    lengths.push_back(saved.length);
  }
  envs_.upload(places_);
  returns_.upload(returns);
  lengths_.upload(lengths);
}

void DeviceCollector::start(std::int64_t steps) {
  for (int i = 0; i < rows_; ++i) {
    qflint::check(hosts_[i]->reset(environment_seed(seed_, i, steps)), task_.observations);
    places_.take(i, *hosts_[i]);
  }
  envs_.upload(places_);
  returns_.clear();
  lengths_.clear();
}

}  // namespace qflint
