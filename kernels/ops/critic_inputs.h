// A critic's input row is all the observations and then all the actions. Actors read their part of
// such a row and write their actions into it, so nothing is copied between an actor and a critic.
#pragma once

#include "kernels/ops/normalise.h"

namespace qflint::kernels {

/// With x' = clamp((x - mean) * inverse_std, -5, 5), or x itself if there is no normalisation:
///
///   each copy of inputs = [observations' | actions]
///   next_inputs         = [next_observations' | ...]
///
/// The action columns of `next_inputs` are left for the actors.
struct CriticInputs {
  static constexpr const char* name = "critic_inputs";

  int rows;
  int observation_size;  ///< It is 0 if the observations are only images or text.
  int action_size;
  int copies;
  const float* observations;       ///< [rows][observation_size]
  const float* next_observations;  ///< Likewise.
  const float* actions;            ///< [rows][action_size]
  Normalisation normalisation;

  float* inputs;       ///< [copies][rows][observation_size + action_size]
  float* next_inputs;  ///< [rows][observation_size + action_size]
};

}  // namespace qflint::kernels
