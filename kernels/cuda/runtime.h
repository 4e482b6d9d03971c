// Checking the CUDA runtime's calls, and owning what they create.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <optional>
#include <type_traits>

namespace qflint::kernels::cuda {

/// Throws "CUDA could not <action>: <why>" unless the call succeeded.
void check(cudaError_t status, const char* action);

/// The runtime keeps a thread's last error, and would blame it on the host program's next launch.
inline void forget_error() { static_cast<void>(cudaGetLastError()); }

/// During this object's lifetime, the thread may allocate, load code and wait, whoever is capturing
/// a graph. Otherwise that invalidates any capture in global mode, such as PyTorch's, on any other
/// thread.
class RelaxedCapture {
 public:
  RelaxedCapture() { exchange(); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { exchange(); }

 private:
  void exchange() { static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode_)); }

  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Waits for a stream and ignores errors. It is for a destructor, which must not free memory that
/// queued work still uses.
inline void wait_quietly(cudaStream_t stream) {
  const RelaxedCapture relaxed;
  static_cast<void>(cudaStreamSynchronize(stream));
}

/// A deleter that ignores errors, since a destructor cannot throw. A fault that it meets is sticky,
/// so the next call reports it.
template <auto destroy>
struct Destroy {
  template <class T>
  void operator()(T* handle) const {
    const RelaxedCapture relaxed;
    static_cast<void>(destroy(handle));
  }
};

template <class Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<destroy>>;

using Event = Owned<cudaEvent_t, cudaEventDestroy>;

/// Creates an event with timing disabled.
Event create_event();

/// Selects a GPU for the scope of a call into a device. The current GPU belongs to the calling
/// thread, so it is restored afterwards, but only if the program has been using it. Selecting an
/// unused GPU would create a context there, which takes its memory.
class CurrentGpu {
 public:
  explicit CurrentGpu(int index);
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu();

 private:
  int restored_ = -1;                      ///< The GPU to restore, or -1 for none.
  std::optional<RelaxedCapture> relaxed_;  ///< Only while our GPU is current: same reason.
};

}  // namespace qflint::kernels::cuda
