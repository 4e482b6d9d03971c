// A stochastic policy: the distribution pi that a network's outputs parametrise.
//
//   discrete      a softmax over the logits of each factor
//   with a mask   one softmax over the legal actions, each with the sum of its factors' logits
//   continuous    Gaussians centred on the outputs, with state-independent standard deviations
#pragma once

#include <cstdint>

#include "kernels/ops/explore.h"
#include "kernels/ops/factored.h"

namespace qflint::kernels {

struct PolicyHead {
  int width;
  const float* outputs;  ///< [rows][width]
  const float* log_std;  ///< [width] for continuous actions, and null for discrete ones.
  Factors factors;       ///< For discrete actions. An unfactored space has one factor.
};

/// Samples from pi, or takes its mode if noise_scale is 0. Epsilon is not used.
struct SamplePolicy {
  static constexpr const char* name = "sample_policy";

  Exploring exploring;
  int rows;
  PolicyHead head;
  const std::uint8_t* masks;  ///< [rows][actions], read only for rows flagged as `masked`.
  std::int32_t* choices;      ///< [rows]

  const float* bounds;  ///< These three are as in NoisyActions.
  float* actions;
  float* unit_actions;
  /// The actions before clipping. Taking the mode writes neither this nor `unit_actions`.
  float* samples;
};

/// The actions that were taken in the rows of a minibatch.
struct TakenActions {
  const std::uint32_t* actions;  ///< [rows][1, or the width]
  const std::int32_t* slots;     ///< [rows]
  const std::uint8_t* masks;  ///< Indexed by slot, or null. A taken action always counts as legal.
};

/// log pi(a | s)
struct LogProbabilities {
  static constexpr const char* name = "log_probabilities";

  int rows;
  PolicyHead head;
  TakenActions taken;
  float* log_probabilities;  ///< [rows]
};

}  // namespace qflint::kernels
