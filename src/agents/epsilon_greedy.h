#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "nn/pass.h"
#include "replay/recorder.h"

namespace qflint {

/// Chooses for every environment at once: with chance epsilon any legal action, and otherwise the
/// best. When all of them explore, the network is not run.
class EpsilonGreedy {
 public:
  EpsilonGreedy(kernels::Device& device, const Layout& layout, const float* parameters,
                int environments, std::uint64_t seed);

  /// The observations have been checked. `recorder` has the frames that came before them.
  void act(std::span<const Observation> observations, Recorder& recorder, double epsilon,
           std::span<Action> actions);

 private:
  int action_count_;
  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
  std::vector<std::byte> inputs_;
  std::vector<float> q_;
  kernels::Device& device_;
  kernels::Buffer<std::byte> device_inputs_;
  Pass pass_;
  std::unique_ptr<kernels::Recording> forward_;
};

}  // namespace qflint
