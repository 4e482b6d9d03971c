// Checking the CUDA runtime's calls, and owning what they create.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <type_traits>

namespace qflint::kernels::cuda {

/// Throws "CUDA could not <action>: <why>" unless the call succeeded.
void check(cudaError_t status, const char* action);

/// The runtime keeps a thread's last error, and would blame it on the host program's next launch.
inline void forget_error() { static_cast<void>(cudaGetLastError()); }

/// A destructor cannot throw. A fault that it meets is sticky, so the next call reports it.
template <auto destroy>
struct Destroy {
  template <class T>
  void operator()(T* handle) const {
    static_cast<void>(destroy(handle));
  }
};

template <class Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<destroy>>;

/// The current GPU belongs to the calling thread, so it is put back afterwards, if the program has
/// been using it. Selecting an unused GPU would start a context there, which takes its memory.
class CurrentGpu {
 public:
  explicit CurrentGpu(int index);
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu();

 private:
  int restored_ = -1;  ///< Or none.
};

}  // namespace qflint::kernels::cuda
