#include "agents/epsilon_greedy.h"

#include "nn/state.h"

namespace qflint {
namespace {

kernels::ExplorationSchedule schedule_for(const Schedule& epsilon, const Network& network) {
  const double noise = NoisyWeights::is_noisy(network) ? 1 : 0;
  return {epsilon, {.start = noise, .end = noise}};
}

}  // namespace

EpsilonGreedyActor::EpsilonGreedyActor(AgentCore& core, const Schedule& epsilon, int longest_hold,
                                       const Network& network, const float* parameters)
    : Actor(core, schedule_for(epsilon, network), network.state_size()),
      longest_hold_(longest_hold),
      holds_(core.device, batch_.rows()),
      noise_(core.device, network, parameters, {seed_, draws_.data()},
             kernels::Stream::acting_noise),
      q_(noise_.serve({core.device,
                       network,
                       batch_.rows(),
                       {core.frames.views(batch_.observations(), batch_.rows())},
                       parameters})) {}

void EpsilonGreedyActor::choose(const std::uint8_t* flags, const kernels::ExplorationRates* rates) {
  core_.device.run(kernels::EpsilonGreedy{
      exploring(flags, rates), batch_.rows(), core_.config.actions.count, longest_hold_,
      q_.output().floats(), batch_.masks(), holds_.data(), batch_.choices()});
}

void EpsilonGreedyActor::visit(const Archive& archive) {
  using kernels::Hold;
  std::vector<Hold> holds = holds_.to_vector();
  for (int i = 0; i < batch_.rows(); ++i) {
    if (batch_.restarts(i)) holds[i] = {};
  }
  visit_counter(archive, "draws", draws_);
  archive.column("held_actions", holds, &Hold::action, {0, core_.config.actions.count - 1.0});
  archive.column("held_steps_left", holds, &Hold::steps_left, {0, longest_hold_ - 1.0});
  holds_.upload(holds);
}

}  // namespace qflint
