#pragma once

#include <cstdint>

#include "agents/acting_batch.h"
#include "agents/agent_core.h"
#include "io/archive.h"
#include "nn/views.h"

namespace qflint {

/// Selects an algorithm's actions for all environments at once. Every method but `visit` only
/// queues work on the device.
///
/// `flags` is a device array with each environment's kernels::StepFlag bits.
class Actor {
 public:
  Actor(AgentCore& core, const kernels::ExplorationSchedule& schedule, int state_size)
      : core_(core),
        batch_(core.device, core.frames, core.config.actions,
               std::visit([](const auto& all) { return all.environments; }, core.config.settings)),
        seed_(std::visit([](const auto& all) { return all.seed; }, core.config.settings)),
        schedule_(schedule),
        draws_(core.device, 1),
        state_size_(state_size),
        states_(core.device, static_cast<std::size_t>(batch_.rows()) * state_size) {}
  Actor(const Actor&) = delete;
  Actor& operator=(const Actor&) = delete;
  virtual ~Actor() = default;

  [[nodiscard]] ActingBatch& batch() { return batch_; }
  [[nodiscard]] const kernels::ExplorationSchedule& schedule() const { return schedule_; }

  /// Runs the networks on the batch, which can be skipped when epsilon is 1. With null `rates`,
  /// exploration follows the actor's schedule.
  virtual void forward(const kernels::ExplorationRates* rates, const Unrolling& step) = 0;

  /// A recurrent hidden state advances once per step taken, not once per action requested. So
  /// `forward` is given either `looking`, which only reads the state, or `advancing`.
  [[nodiscard]] Unrolling looking(const std::uint8_t* flags) const {
    return {1, {flags, {states_.data(), state_size_}}};
  }
  [[nodiscard]] Unrolling advancing(const std::uint8_t* flags) const {
    return {1, {flags, {states_.data(), state_size_}, {states_.data(), state_size_}}};
  }
  [[nodiscard]] bool is_recurrent() const { return state_size_ > 0; }
  /// The hidden states, [rows][state_size]. `visit` does not save them.
  [[nodiscard]] kernels::Buffer<float> states() const { return states_.part(0, states_.size()); }

  /// Writes the batch's actions. `rates` has the same meaning as in `forward`.
  virtual void choose(const std::uint8_t* flags, const kernels::ExplorationRates* rates) = 0;

  /// Whether exploration noise carries over from one step of an episode to the next.
  [[nodiscard]] virtual bool has_lasting_noise() const = 0;

  /// Updates any observation normaliser from the batch, once its steps have been taken.
  virtual void observe(const std::uint8_t* /*flags*/) {}
  [[nodiscard]] virtual bool observes() const { return false; }

  /// Whether the algorithm learns from this actor's own samples. If so, it accepts no epsilon, and
  /// a step must come with the mask under which its action was sampled.
  [[nodiscard]] virtual bool is_on_policy() const { return false; }
  [[nodiscard]] virtual kernels::ClippedSamples latest_samples() const { return {}; }

  /// Saves or loads the exploration state. A row with a pending restart is saved as restarted.
  virtual void visit(const Archive& archive) = 0;

 protected:
  [[nodiscard]] kernels::Exploring exploring(const std::uint8_t* flags,
                                             const kernels::ExplorationRates* rates) const {
    return {rates, schedule_, core_.counters.view(), seed_, draws_.data(), flags};
  }

  AgentCore& core_;
  ActingBatch batch_;
  std::uint64_t seed_;
  kernels::ExplorationSchedule schedule_;
  kernels::Buffer<std::uint64_t> draws_;

 private:
  int state_size_;
  kernels::Buffer<float> states_;
};

}  // namespace qflint
