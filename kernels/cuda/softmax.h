#pragma once

#include "kernels/cuda/reduce.h"

namespace qflint::kernels::cuda {

/// A softmax over logits that a warp shares, with each lane taking every 32nd. Every lane must
/// construct it.
class WarpSoftmax {
 public:
  __device__ WarpSoftmax(const float* logits, int count) : logits_(logits) {
    for (int i = lane_index(); i < count; i += warp_size) top_ = fmaxf(top_, logits[i]);
    top_ = warp_reduce(top_, Max());
    float sum = 0;
    for (int i = lane_index(); i < count; i += warp_size) sum += expf(logits[i] - top_);
    log_sum_ = logf(warp_reduce(sum, Sum()));
  }

  [[nodiscard]] __device__ float log_p(int i) const { return logits_[i] - top_ - log_sum_; }
  [[nodiscard]] __device__ float p(int i) const { return expf(log_p(i)); }

 private:
  const float* logits_;
  float top_ = -INFINITY;
  float log_sum_ = 0;
};

}  // namespace qflint::kernels::cuda
