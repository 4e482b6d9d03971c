// Step t of Adam (Kingma and Ba, 2015) in PyTorch's form, and the target update if one is due:
//
//   m = beta1 m + (1 - beta1) g        v = beta2 v + (1 - beta2) g^2
//   p = p - rate * (m / (1 - beta1^t)) / (sqrt(v / (1 - beta2^t)) + epsilon)
//   if t % target_every = 0:  target = tau p + (1 - tau) target
//
// A moment too small for a normal float becomes 0. A v too large for one would hold its parameter
// still for ever, so it makes that NaN, and the divergence shows.
#pragma once

#include <cstddef>
#include <cstdint>

namespace qflint::kernels {

/// What may change between replays of a recording, and so lives in device memory.
struct AdamControls {
  float learning_rate;
  float tau;                   ///< 1 copies exactly, whatever the target held.
  std::uint64_t target_every;  ///< 0 is never.
  std::uint64_t frozen = 0;    ///< The rate is 0 for this many steps...
  std::uint64_t warmup = 0;    ///< ...and then rises linearly over this many.
};

/// The five blocks are [size], and aligned to 16 bytes.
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
