#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "envs/dynamics_env.h"
#include "kernels/buffer.h"

namespace qflint::envs {

/// A batch of environments of one task, whose states are in device memory.
class DeviceEnvs {
 public:
  /// `observations` and `actions` are on the device, as kernels/ops/step_environments.h uses them.
  DeviceEnvs(kernels::Device& device, const DynamicsEnv& like, int rows, float* observations,
             const void* actions);

  /// `reset` and `step` queue the two stages of a step. `reset` restarts only ended episodes.
  void reset() { device_.run(kernels::StepEnvironments{task_, detail::Stage::reset, batch_}); }
  void step() { device_.run(kernels::StepEnvironments{task_, detail::Stage::step, batch_}); }

  [[nodiscard]] const detail::EnvironmentBatch& batch() const { return batch_; }

  /// A host copy of every environment's state, between a step and the next reset.
  struct Places {
    Places(const detail::TaskDescription& task, int rows);

    void take(int row, DynamicsEnv& env);
    void give(int row, DynamicsEnv& env) const;

    std::vector<std::byte> states;
    std::vector<detail::Episode> episodes;
    std::vector<std::uint8_t> flags;
    std::vector<float> latest;  ///< Each environment's latest observation.
  };

  void upload(const Places& places);
  void download(Places& places) const;

  /// The results of the latest step.
  kernels::Buffer<std::uint8_t> flags;
  kernels::Buffer<float> next_observations;
  kernels::Buffer<float> rewards;
  kernels::Buffer<std::uint8_t> terminated;

 private:
  kernels::Device& device_;
  kernels::AnyTask task_;
  kernels::Buffer<std::byte> states_;
  kernels::Buffer<detail::Episode> episodes_;
  detail::EnvironmentBatch batch_;
};

/// Writes an action into 32-bit words, as a task's kernel reads it, clipped to its bounds.
void write_action(Action action, const ActionSpace& space, std::span<std::uint32_t> words);

/// Plays a few steps on the device and on the host, and fails if they disagree. `env` is reset.
void check_against_host(kernels::Device& device, DynamicsEnv& env);

}  // namespace qflint::envs
