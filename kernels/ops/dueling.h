// The dueling head (Wang et al., 2016). A row of `streams` is V, then the advantage of each action.
//
//   forward    Q_a = V + A_a - mean A
//   backward   dV = sum dQ          dA_a = dQ_a - mean dQ
//
// In a distributional head each of those values is a vector of `atoms`, combined elementwise.
#pragma once

namespace qflint::kernels {

struct DuelingForward {
  static constexpr const char* name = "dueling_forward";

  const float* streams;  ///< [rows][1 + actions]
  float* q;              ///< [rows][actions]
  int rows;
  int actions;
  int atoms = 1;
};

struct DuelingBackward {
  static constexpr const char* name = "dueling_backward";

  const float* q_grad;  ///< [rows][actions]
  float* streams_grad;  ///< [rows][1 + actions]
  int rows;
  int actions;
  int atoms = 1;
};

}  // namespace qflint::kernels
