#include "agents/on_policy_loop.h"

#include <algorithm>

#include "core/require.h"
#include "nn/state.h"

namespace qflint {

class OnPolicyLoop::Recorded final : public Round {
 public:
  Recorded(OnPolicyLoop& loop, const std::function<void()>& collect,
           const kernels::StepBatch& steps)
      : loop_(loop), store_(loop.core_.device.record([&] {
          collect();
          loop.buffer_.store(steps, loop.algorithm_->actor().latest_samples());
        })) {}

  void run(int steps, const Lap& lap) override {
    if (steps == 0) return;
    store_->launch();
    if (lap) lap(Phase::storing);
    if (++loop_.rounds_ == loop_.rollout_.steps) loop_.learn_rollout();
    if (lap) lap(Phase::learning);
  }

 private:
  OnPolicyLoop& loop_;
  std::unique_ptr<kernels::Recording> store_;
};

OnPolicyLoop::OnPolicyLoop(AgentCore& core, const RolloutShape& rollout,
                           const MakeAlgorithm& make_algorithm)
    : core_(core),
      buffer_(core.device, core.config.observations, core.config.actions, core.frames, rollout),
      algorithm_(make_algorithm(buffer_)),
      estimate_(core.device.record([&] { estimate(); })),
      epoch_(core.device.record([&] { epoch(); })) {}

std::unique_ptr<Round> OnPolicyLoop::record(const std::function<void()>& collect,
                                            const kernels::StepBatch& steps, int /*time_limit*/) {
  return std::make_unique<Recorded>(*this, collect, steps);
}

/// The weights have not changed since the rollout began, so its log-probabilities and values can be
/// computed now, in large batches. They are then correct whoever supplied the steps.
void OnPolicyLoop::estimate() {
  buffer_.estimate([&](int rows, const Estimates& to) { algorithm_->estimate(rows, to); });
  buffer_.find_returns();
  // Use the learning rate of the rollout's first step, so that a run's last rollout still trains.
  for (const Learnt& some : algorithm_->learnt()) {
    some.parameters->follow_schedule(core_.counters.view(),
                                     whole_size() / std::max(core_.config.members, 1));
  }
}

void OnPolicyLoop::epoch() {
  buffer_.shuffle();
  for (int i = 0; i < rollout_.minibatches; ++i) {
    const RolloutShape::Minibatch some = rollout_.minibatch(i);
    core_.device.run(kernels::Tick{core_.counters.updates.data()});
    buffer_.gather(some);
    algorithm_->update(some.rows, i == 0);
  }
}

void OnPolicyLoop::learn_rollout() {
  rounds_ = 0;
  estimate_->launch();
  for (int epoch = 0; epoch < rollout_.epochs; ++epoch) {
    if (epoch > 0 && algorithm_->has_moved_enough()) break;
    epoch_->launch();
    core_.counters.on_host.updates += rollout_.minibatches;
  }
}

void OnPolicyLoop::learn(std::int64_t /*updates*/) {
  refuse("this agent has no replay to learn from: `step` learns as each rollout ends");
}

void OnPolicyLoop::add_demonstrations(std::span<const Transition> /*transitions*/) {
  refuse("this agent learns only from its own rollouts. For demonstrations, use one with a replay");
}

void OnPolicyLoop::update_target(float /*tau*/) { refuse("this agent has no target network"); }

double OnPolicyLoop::bytes_for(std::int64_t steps) const {
  return std::min<double>(steps, shape().slots()) * Store::slot_bytes(shape());
}

bool OnPolicyLoop::visit(const Archive& archive, bool with_contents, Recorder& recorder) {
  visit_counter(archive, "rollout.updates", core_.counters.updates);
  const std::optional<int> rounds = buffer_.visit(archive.in("rollout"), with_contents, recorder);
  if (archive.loading()) rounds_ = rounds.value_or(0);
  return rounds.has_value();
}

void OnPolicyLoop::examine(const Counts& start, std::vector<Warning>& found) {
  const Counts& counts = core_.counters.on_host;
  if (counts.updates == start.updates && counts.steps > start.steps) {
    found.push_back(
        {"no_updates",
         fmt::format(
             "nothing was learnt in {} steps: learning comes at the end of a rollout, which "
             "has {}. Lower rollout.steps or environments, or raise steps",
             counts.steps - start.steps, whole_size())});
  }
  if (counts.updates > 0) examine_rates(*algorithm_, counts.steps, whole_size(), found);
}

}  // namespace qflint
