#pragma once

#include <cstdint>

#include "agents/acting_batch.h"
#include "agents/agent_core.h"
#include "io/archive.h"
#include "nn/views.h"

namespace qflint {

/// An algorithm's way of acting, for every environment at once. All but `visit` only queue work.
///
/// `flags` are on the device, and are those of kernels::StepFlag for each environment.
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

  /// Runs the networks on the batch. A choice whose epsilon is 1 does not need it. Without
  /// `rates`, it explores by its schedule.
  virtual void forward(const kernels::ExplorationRates* rates, const Unrolling& step) = 0;

  /// A recurrent state moves on with each step that is taken, and not with each action that is
  /// asked for. So `forward` either looks ahead from it, or advances it.
  [[nodiscard]] Unrolling looking(const std::uint8_t* flags) const {
    return {1, {flags, {states_.data(), state_size_}}};
  }
  [[nodiscard]] Unrolling advancing(const std::uint8_t* flags) const {
    return {1, {flags, {states_.data(), state_size_}, {states_.data(), state_size_}}};
  }
  [[nodiscard]] bool is_recurrent() const { return state_size_ > 0; }
  /// [rows][the state], which `visit` leaves out.
  [[nodiscard]] kernels::Buffer<float> states() const { return states_.part(0, states_.size()); }

  /// Writes the batch's actions, by the same `rates`.
  virtual void choose(const std::uint8_t* flags, const kernels::ExplorationRates* rates) = 0;

  /// Whether its exploration carries over from one step of an episode to the next.
  [[nodiscard]] virtual bool has_lasting_noise() const = 0;

  /// Sees the batch's observations, once their steps have been taken.
  virtual void observe(const std::uint8_t* /*flags*/) {}
  [[nodiscard]] virtual bool observes() const { return false; }

  /// If it is learnt from what it drew, it takes no epsilon, and a step needs its action's mask.
  [[nodiscard]] virtual bool is_on_policy() const { return false; }
  [[nodiscard]] virtual kernels::ClippedSamples latest_samples() const { return {}; }

  /// A row that is to restart is saved as if it had.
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
