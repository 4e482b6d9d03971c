// A stochastic policy: the distribution pi that a network's outputs stand for.
//
//   choices       a softmax over the logits of each factor
//   with a mask   one softmax over the legal actions, whose logits are the sums of their factors'
//   real values   Gaussians about the outputs, with deviations that ignore the state
#pragma once

#include <cstdint>

#include "kernels/ops/explore.h"
#include "kernels/ops/factored.h"

namespace qflint::kernels {

struct PolicyHead {
  int width;
  const float* outputs;  ///< [rows][width]
  const float* log_std;  ///< [width] for real values, and null for choices.
  Factors factors;       ///< Of choices. A plain one has a single factor.
};

/// Draws from pi, or if noise_scale is 0 takes its mode. There is no epsilon.
struct SamplePolicy {
  static constexpr const char* name = "sample_policy";

  Exploring exploring;
  int rows;
  PolicyHead head;
  const std::uint8_t* masks;  ///< [rows][actions], for the rows whose flag says so.
  std::int32_t* choices;      ///< [rows]

  const float* bounds;  ///< These three are as in NoisyActions.
  float* actions;
  float* unit_actions;
  float* samples;  ///< Before they were clipped. The mode leaves these last two as they were.
};

/// What was done in the rows of a minibatch.
struct TakenActions {
  const std::uint32_t* actions;  ///< [rows][1, or the width]
  const std::int32_t* slots;     ///< [rows]
  const std::uint8_t* masks;  ///< The store's, or null. An action that was taken counts as legal.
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
