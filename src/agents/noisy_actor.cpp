#include "agents/noisy_actor.h"

#include <algorithm>

#include "nn/state.h"

namespace qflint {

NoisyActor::NoisyActor(AgentCore& core, const ActorCriticPlan& plan, Normaliser& normaliser,
                       const float* actors, const float* critics)
    : Actor(core,
            {.noise_scale = plan.settings.noise.scale, .random_steps = plan.settings.random_steps},
            plan.actors.state_size()),
      normaliser_(normaliser),
      settings_(plan.settings.noise),
      squashed_(is_soft(plan.algorithm)),
      team_(plan.team),
      size_(static_cast<int>(plan.policy.action.low.size())),
      noise_(core.device, static_cast<std::size_t>(batch_.rows()) * size_),
      heads_(core.device, noise_.size() * (squashed_ ? 2 : 1)),
      normalised_(core.device, static_cast<std::size_t>(batch_.rows()) * normaliser.size()) {
  const int rows = batch_.rows();
  Pass::Ends ends = {
      core.frames.views(batch_.observations(), rows, {normalised_.data(), normaliser.size()})};
  if (!plan.shared.features.empty()) {
    passes_.emplace_back(core.device, plan.shared.in_critics, rows, ends, critics)
        .offer_outputs(plan.shared.features, ends.inputs);
  }
  const kernels::Matrix heads = {heads_.data(), size_ * (squashed_ ? 2 : 1)};
  for (const Share& share : team_.shares) {
    ends.outputs.push_back({share.chooses ? kernels::Matrix{} : heads.from(share.value_start)});
  }
  passes_.emplace_back(core.device, plan.actors, rows, ends, actors);
}

void NoisyActor::forward(const kernels::ExplorationRates* /*rates*/, const Unrolling& step) {
  normaliser_.apply(batch_.vectors(), normalised_.data(), batch_.rows());
  passes_.back().unroll(step);
  for (Pass& pass : passes_) pass.forward(batch_.rows());
}

void NoisyActor::choose(const std::uint8_t* flags, const kernels::ExplorationRates* rates) {
  core_.device.run(kernels::NoisyActions{exploring(flags, rates), batch_.rows(), size_, squashed_,
                                         settings_.sigma, has_lasting_noise() ? settings_.theta : 1,
                                         heads_.data(), batch_.bounds(), noise_.data(),
                                         batch_.values(), batch_.unit_values()});
  for (int agent = 0; agent < team_.agents(); ++agent) {
    const Share& share = team_.shares[agent];
    if (!share.chooses) continue;
    core_.device.run(kernels::GumbelChoice{
        exploring(flags, rates),
        {batch_.rows(), share.action_size, passes_.back().output(agent).matrix(), batch_.masks(),
         team_.mask_size, share.mask_start},
        {batch_.values() + share.value_start, size_},
        {batch_.unit_values() + share.value_start, size_}});
  }
}

void NoisyActor::visit(const Archive& archive) {
  std::vector<double> noise = noise_.to_vector();
  for (int i = 0; i < batch_.rows(); ++i) {
    if (batch_.restarts(i)) std::fill_n(&noise[static_cast<std::size_t>(i) * size_], size_, 0.0);
  }
  visit_counter(archive, "draws", draws_);
  archive.array("noise", noise);
  noise_.upload(noise);
}

}  // namespace qflint
