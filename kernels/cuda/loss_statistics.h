#pragma once

#include "kernels/cuda/reduce.h"
#include "kernels/ops/td_loss.h"

namespace qflint::kernels::cuda {

enum Total { total_loss, total_q, total_error, total_count };

/// Finishes a row that a warp shares, and whose TD error is its loss. `part` is this lane's part of
/// that loss.
__device__ inline void finish_row(float part, float weight, float* td_error,
                                  float (&totals)[total_count]) {
  const float loss = warp_reduce(part, Sum());
  if (lane_index() != 0) return;
  *td_error = loss;
  totals[total_loss] += weight * loss;
  totals[total_error] += loss;
}

/// Turns each thread's totals into the batch's statistics. Every thread of the grid must call it.
__device__ inline void report(float (&totals)[total_count], int row_count,
                              LossStatistics* statistics, Rendezvous rendezvous) {
  if (statistics == nullptr || !grid_sum(totals, rendezvous)) return;
  const auto rows = static_cast<float>(row_count);
  statistics->loss = totals[total_loss] / rows;
  statistics->q = totals[total_q] / rows;
  statistics->td_error = totals[total_error] / rows;
  statistics->loss_sum += statistics->loss;
}

}  // namespace qflint::kernels::cuda
