// Step t of Adam (Kingma and Ba, 2015) in PyTorch's form, and the target update if one is due:
//
//   m = beta1 m + (1 - beta1) g        v = beta2 v + (1 - beta2) g^2
//   p = p - rate * (m / (1 - beta1^t)) / (sqrt(v / (1 - beta2^t)) + epsilon)
//   if t % target_every = 0:  target = tau p + (1 - tau) target
//
// A denormal moment is flushed to 0. A v that overflows would freeze its parameter for ever, so the
// parameter becomes NaN instead, which makes the divergence visible.
#pragma once

#include <cstddef>
#include <cstdint>

namespace qflint::kernels {

/// The settings that may change between launches of a recording, and so live in device memory.
struct AdamControls {
  float learning_rate;
  float tau;                   ///< 1 is an exact copy, whatever the target held.
  std::uint64_t target_every;  ///< Steps between target updates; 0 is never.
  std::uint64_t frozen = 0;    ///< The learning rate is 0 for this many steps.
  std::uint64_t warmup = 0;    ///< It then rises linearly over this many steps.
};

/// The five arrays are [size], and aligned to 16 bytes.
struct Adam {
  static constexpr const char* name = "adam";

  float* parameters;
  const float* gradients;
  float* first_moments;
  float* second_moments;
  float* target;  ///< Optional.
  std::size_t size;
  double beta1;
  double beta2;
  float epsilon;
  const std::uint64_t* step;  ///< t, from 1.
  const AdamControls* controls;
  const float* gradient_scale = nullptr;  ///< Optional, from ClipGradient.
};

}  // namespace qflint::kernels
