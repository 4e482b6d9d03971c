#pragma once

#include "core/ranks.h"
#include "kernels/buffer.h"

namespace qflint {

/// Updates running means and variances from the rows of every rank, so that all ranks agree.
class JointMoments {
 public:
  JointMoments(kernels::Device& device, std::size_t columns)
      : device_(device),
        parts_(device, device.ranks() != nullptr ? device.ranks()->size() * columns : 0) {}

  /// `op` holds only this rank's rows.
  void update(const kernels::UpdateMoments& op) {
    Ranks* ranks = device_.ranks();
    if (ranks == nullptr) return device_.run(op);
    kernels::Moments* own = parts_.data() + std::ptrdiff_t{ranks->rank()} * op.columns;
    device_.run(kernels::UpdateMoments{op.rows, op.columns, op.values, op.flags, own});
    device_.run(kernels::AllGather{ranks, "moments", own, parts_.data(), op.columns * sizeof *own});
    device_.run(
        kernels::MergeMoments{ranks->size(), op.columns, parts_.data(), op.moments, op.statistics});
  }

 private:
  kernels::Device& device_;
  kernels::Buffer<kernels::Moments> parts_;  ///< [ranks][columns]
};

}  // namespace qflint
