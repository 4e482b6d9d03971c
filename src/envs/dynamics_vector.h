#pragma once

#include <memory>

#include "envs/device_envs.h"
#include "qflint/vector_env.hpp"

namespace qflint::envs {

/// Plays one environment's episodes side by side, on the CPU. `reset` takes each row's initial
/// state from that environment's next reset, so the episodes start as they would if played in turn.
/// Only the first seed is used.
class DynamicsVector final : public VectorEnv {
 public:
  DynamicsVector(DynamicsEnv& env, int size);

  [[nodiscard]] int size() const override { return envs_.batch().rows; }
  [[nodiscard]] ObservationSpace observation_space() const override {
    return env_.observation_space();
  }
  [[nodiscard]] ActionSpace action_space() const override { return env_.action_space(); }

  void reset(std::span<const std::uint64_t> seeds, ObservationBatch& observations) override;
  void step(std::span<const Action> actions, VectorStep& step) override;

 private:
  DynamicsEnv& env_;
  std::unique_ptr<kernels::Device> device_;
  DeviceEnvs::Places places_;
  std::vector<std::uint32_t> words_;
  kernels::Buffer<std::uint32_t> actions_;
  kernels::Buffer<float> observations_;
  DeviceEnvs envs_;
  std::vector<float> rewards_;
  std::vector<std::uint8_t> terminated_;
  std::uint64_t episodes_ = 0;
};

}  // namespace qflint::envs
