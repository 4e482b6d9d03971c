#include "nn/parameters.h"

#include "nn/state.h"

namespace qflint {

Parameters::Parameters(kernels::Device& device, std::span<const float> initial,
                       const OptimizerSettings& optimizer,
                       const std::optional<TargetSettings>& target, const std::uint64_t* step)
    : device_(device),
      settings_(optimizer),
      step_(step),
      online_(device, initial.size()),
      target_(device, target ? initial.size() : 0),
      gradients_(device, initial.size()),
      first_moments_(device, initial.size()),
      second_moments_(device, initial.size()),
      gradient_scale_(device, optimizer.max_gradient_norm > 0 ? 1 : 0),
      controls_(device, 1) {
  assign(initial);
  const bool counts_updates = target && target->unit == Unit::updates;
  controls_.set({static_cast<float>(optimizer.learning_rate),
                 counts_updates ? static_cast<float>(target->tau) : 0,
                 static_cast<std::uint64_t>(counts_updates ? target->every : 0),
                 static_cast<std::uint64_t>(optimizer.frozen_updates),
                 static_cast<std::uint64_t>(optimizer.warmup_updates)});
}

void Parameters::follow_schedule(kernels::CountsView counts, std::int64_t lag) {
  if (settings_.decay_steps == 0) return;
  const Schedule decay = {.start = settings_.learning_rate,
                          .end = settings_.final_learning_rate,
                          .duration = settings_.decay_steps};
  device_.run(kernels::FollowSchedule{decay, counts, &controls_.data()->learning_rate, lag});
}

void Parameters::apply_gradients() {
  if (device_.ranks() != nullptr) {
    device_.run(kernels::AllReduce{device_.ranks(), gradients(), gradients(), gradients_.size()});
  }
  if (settings_.max_gradient_norm > 0) {
    device_.run(kernels::ClipGradient{gradients_.data(), gradients_.size(),
                                      static_cast<float>(settings_.max_gradient_norm),
                                      gradient_scale_.data()});
  }
  device_.run(kernels::Adam{.parameters = online_.data(),
                            .gradients = gradients_.data(),
                            .first_moments = first_moments_.data(),
                            .second_moments = second_moments_.data(),
                            .target = target_.data(),
                            .size = online_.size(),
                            .beta1 = settings_.beta1,
                            .beta2 = settings_.beta2,
                            .epsilon = static_cast<float>(settings_.epsilon),
                            .step = step_,
                            .controls = controls_.data(),
                            .gradient_scale = gradient_scale_.data()});
  if (average_.size() == 0) return;
  device_.run(
      kernels::UpdateTarget{average_.data(), online_.data(), online_.size(), average_share_});
}

void Parameters::keep_average(float share) {
  average_ = {device_, online_.size()};
  average_.upload(download());
  average_share_ = share;
}

void Parameters::update_target(float tau, const float* due_tau) {
  device_.run(kernels::UpdateTarget{target_.data(), online_.data(), online_.size(), tau, due_tau});
}

void Parameters::assign(std::span<const float> block) {
  online_.upload(block);
  if (average_.size() > 0) average_.upload(block);
  if (target_.size() > 0) update_target(1);
}

std::size_t Parameters::fingerprint() const {
  const auto hash_of = [](const std::vector<float>& block) {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(block.data()), block.size() * sizeof(float)});
  };
  return hash_of(online_.to_vector()) + 31 * hash_of(target_.to_vector());
}

void Parameters::visit(const Archive& archive, const Network* network) {
  const auto visit_block = [&](const char* name, kernels::Buffer<float>& buffer) {
    std::vector<float> block = buffer.to_vector();
    if (network != nullptr) {
      visit_weights(archive.in(name), *network, block);
    } else {
      archive.array(name, block);
    }
    if (archive.loading()) buffer.upload(block);
  };
  visit_block("online", online_);
  if (target_.size() > 0) visit_block("target", target_);
  if (average_.size() > 0) visit_block("average", average_);
  visit_block("first_moment", first_moments_);
  visit_block("second_moment", second_moments_);
}

}  // namespace qflint
