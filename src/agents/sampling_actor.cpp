#include "agents/sampling_actor.h"

#include "nn/state.h"

namespace qflint {

SamplingActor::SamplingActor(AgentCore& core, const Network& network, const float* parameters,
                             const kernels::PolicyHead& head, Normaliser& normaliser)
    : Actor(core, {.noise_scale = {.start = 1, .end = 1}}, network.state_size()),
      normaliser_(normaliser),
      head_(head),
      normalised_(core.device, static_cast<std::size_t>(batch_.rows()) * normaliser.size()),
      samples_(core.device, batch_.rows() * core.config.actions.low.size()),
      pass_(core.device, network.part({network.outputs().data(), 1}), batch_.rows(),
            {core.frames.views(batch_.observations(), batch_.rows(),
                               {normalised_.data(), normaliser.size()})},
            parameters) {
  head_.outputs = pass_.output().floats();
}

void SamplingActor::forward(const kernels::ExplorationRates* /*rates*/, const Unrolling& step) {
  normaliser_.apply(batch_.vectors(), normalised_.data(), batch_.rows());
  pass_.unroll(step);
  pass_.forward(batch_.rows());
}

void SamplingActor::choose(const std::uint8_t* flags, const kernels::ExplorationRates* rates) {
  core_.device.run(kernels::SamplePolicy{exploring(flags, rates), batch_.rows(), head_,
                                         batch_.masks(), batch_.choices(), batch_.bounds(),
                                         batch_.values(), batch_.unit_values(), samples_.data()});
}

kernels::ClippedSamples SamplingActor::latest_samples() const {
  return {samples_.size() > 0 ? head_.width : 0, batch_.unit_values(), samples_.data()};
}

/// The latest samples are saved too, since a checkpoint may come between an action and its step.
void SamplingActor::visit(const Archive& archive) {
  visit_counter(archive, "draws", draws_);
  if (samples_.size() == 0) return;
  std::vector<float> values(samples_.size());
  const std::size_t bytes = values.size() * sizeof(float);
  for (const auto& [name, data] :
       {std::pair{"samples", samples_.data()}, {"clipped_samples", batch_.unit_values()}}) {
    core_.device.download(values.data(), data, bytes);
    archive.array(name, values);
    core_.device.upload(data, values.data(), bytes);
  }
}

}  // namespace qflint
