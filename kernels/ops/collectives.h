// Collective operations across the ranks of a distributed run: by MPI on the CPU, and by NCCL on a
// GPU. `ranks` is the group that the device has joined, or null in a single process.
#pragma once

#include <cstddef>

namespace qflint {
class Ranks;
}  // namespace qflint

namespace qflint::kernels {

/// output = the mean over the ranks of input, with the same bits on each.
struct AllReduce {
  static constexpr const char* name = "all_reduce";

  Ranks* ranks;
  const float* input;
  float* output;  ///< It may be the input.
  std::size_t size;
};

/// output[rank] = that rank's input
struct AllGather {
  static constexpr const char* name = "all_gather";

  Ranks* ranks;
  const char* purpose;
  const void* input;  ///< [bytes]. It may be this rank's row of the output.
  void* output;       ///< [ranks][bytes]
  std::size_t bytes;
};

}  // namespace qflint::kernels
