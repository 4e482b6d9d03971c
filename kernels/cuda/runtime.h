// Checking the CUDA runtime's calls, and owning what they create.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <type_traits>

namespace qflint::kernels::cuda {

/// Throws "CUDA could not <action>: <why>" unless the call succeeded.
void check(cudaError_t status, const char* action);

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

/// The current GPU belongs to the calling thread, so it is changed only while this lives.
class CurrentGpu {
 public:
  explicit CurrentGpu(int index) : index_(index) {
    check(cudaGetDevice(&previous_), "find the current GPU");
    if (previous_ != index_) check(cudaSetDevice(index_), "select the GPU");
  }
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu() {
    if (previous_ != index_) static_cast<void>(cudaSetDevice(previous_));
  }

 private:
  int index_;
  int previous_ = 0;
};

}  // namespace qflint::kernels::cuda
