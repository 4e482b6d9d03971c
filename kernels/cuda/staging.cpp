#include "kernels/cuda/staging.h"

#include <algorithm>
#include <cstring>

#include "kernels/math/round.h"

namespace qflint::kernels::cuda {

Staging::Staging(cudaStream_t stream) : stream_(stream) {
  void* ring = nullptr;
  check(cudaMallocHost(&ring, segments * segment_bytes), "pin host memory");
  ring_.reset(ring);
  for (Event& drained : drained_) drained = create_event();
}

Staging::~Staging() { wait_quietly(stream_); }

void Staging::upload(std::byte* device, std::span<const std::byte> host) {
  for (std::size_t done = 0; done < host.size();) {
    const std::span<std::byte> pinned = take(host.size() - done);
    std::memcpy(pinned.data(), &host[done], pinned.size());
    check(cudaMemcpyAsync(device + done, pinned.data(), pinned.size(), cudaMemcpyHostToDevice,
                          stream_),
          "copy to the GPU");
    done += pinned.size();
  }
}

void Staging::download(std::span<std::byte> host, const std::byte* device) {
  for (std::size_t done = 0; done < host.size();) {
    const std::span<std::byte> pinned = take(host.size() - done);
    check(cudaMemcpyAsync(pinned.data(), device + done, pinned.size(), cudaMemcpyDeviceToHost,
                          stream_),
          "copy from the GPU");
    check(cudaStreamSynchronize(stream_), "finish its work");
    std::memcpy(&host[done], pinned.data(), pinned.size());
    done += pinned.size();
  }
}

std::span<std::byte> Staging::take(std::size_t bytes) {
  bytes = std::min(bytes, segment_bytes);
  if (used_ + bytes > segment_bytes) {
    check(cudaEventRecord(drained_[segment_].get(), stream_), "record an event");
    segment_ = (segment_ + 1) % segments;
    used_ = 0;
    // An event that was never recorded counts as complete.
    check(cudaEventSynchronize(drained_[segment_].get()), "finish earlier copies");
  }
  std::byte* start = static_cast<std::byte*>(ring_.get()) + segment_ * segment_bytes + used_;
  constexpr std::size_t cache_line = 64;
  used_ += round_up(bytes, cache_line);
  return {start, bytes};
}

}  // namespace qflint::kernels::cuda
