// Each collective is queued or captured like a kernel, and then goes through the host's ranks.
#include <nccl.h>

#include <cstring>

#include "core/ranks.h"
#include "simt/machine.h"
#include "simt/vendor.h"

struct ncclComm {  // NOLINT(readability-identifier-naming)
  qflint::Ranks* ranks;
};

namespace simt {
namespace {

constexpr char group_name[] = "made by the first rank";

ncclResult_t name_group(ncclUniqueId* id) {
  std::memcpy(id->internal, group_name, sizeof group_name);
  return ncclSuccess;
}

ncclResult_t join_group(ncclComm_t* group, int size, ncclUniqueId id, int place) {
  qflint::Ranks* ranks = Locked()->settings.ranks;
  if (ranks == nullptr || size != ranks->size() || place != ranks->rank() ||
      std::memcmp(id.internal, group_name, sizeof group_name) != 0) {
    return ncclInvalidArgument;
  }
  // All the ranks are on one machine, where NCCL refuses two on one GPU.
  const int gpu = Locked()->current_gpu;
  if (ranks->first_to_differ("GPUs", gpu) == 0) return ncclInvalidUsage;
  *group = new ncclComm{ranks};
  return ncclSuccess;
}

ncclResult_t leave_group(ncclComm_t group) {
  delete group;
  return ncclSuccess;
}

ncclResult_t submit_collective(cudaStream_t stream, Work work) {
  return Locked()->submit(stream, std::move(work)) == cudaSuccess ? ncclSuccess
                                                                  : ncclUnhandledCudaError;
}

ncclResult_t all_reduce(const void* input, void* output, std::size_t count, ncclDataType_t type,
                        ncclRedOp_t operation, ncclComm_t group, cudaStream_t stream) {
  if (type != ncclFloat32 || operation != ncclAvg) return ncclInvalidArgument;
  return submit_collective(stream, [=] {
    std::memmove(output, input, count * sizeof(float));
    group->ranks->average("ncclAllReduce", {static_cast<float*>(output), count});
  });
}

ncclResult_t all_gather(const void* input, void* output, std::size_t count, ncclDataType_t type,
                        ncclComm_t group, cudaStream_t stream) {
  if (type != ncclUint8) return ncclInvalidArgument;
  return submit_collective(stream, [=] {
    group->ranks->gather("ncclAllGather", {static_cast<const std::byte*>(input), count},
                         {static_cast<std::byte*>(output), count * group->ranks->size()});
  });
}

const char* describe_result(ncclResult_t result) {
  return result == ncclInvalidUsage ? "invalid usage" : "invalid argument";
}

}  // namespace

Symbols nccl_symbols() {
  return {
      SIMT_SYMBOL(ncclGetUniqueId, name_group), SIMT_SYMBOL(ncclCommInitRank, join_group),
      SIMT_SYMBOL(ncclCommAbort, leave_group),  SIMT_SYMBOL(ncclAllReduce, all_reduce),
      SIMT_SYMBOL(ncclAllGather, all_gather),   SIMT_SYMBOL(ncclGetErrorString, describe_result)};
}

}  // namespace simt
