#include <cudnn.h>

#include <algorithm>
#include <array>

#include "simt/machine.h"
#include "simt/vendor.h"

// NOLINTBEGIN(readability-identifier-naming): the names are cuDNN's.
struct cudnnContext {
  cudaStream_t stream = nullptr;
};
struct cudnnTensorStruct {
  cudnnTensorFormat_t format;
  int n, c, h, w;

  [[nodiscard]] int size() const { return n * c * h * w; }
  [[nodiscard]] int at(int image, int channel, int y, int x) const {
    return format == CUDNN_TENSOR_NHWC ? ((image * h + y) * w + x) * c + channel
                                       : ((image * c + channel) * h + y) * w + x;
  }
};
struct cudnnFilterStruct : cudnnTensorStruct {};
struct cudnnConvolutionStruct {
  int stride_y, stride_x;
  cudnnMathType_t math;
};
// NOLINTEND(readability-identifier-naming)

namespace simt {
namespace {

using Tensor = cudnnTensorStruct;
constexpr std::size_t workspace_bytes = 100;
constexpr int deterministic_algorithm = 1;

cudnnStatus_t status_of(bool valid) {
  return valid ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

template <class T>
cudnnStatus_t create(T** object) {
  *object = new T();
  return CUDNN_STATUS_SUCCESS;
}

template <class T>
cudnnStatus_t destroy(T* object) {
  delete object;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t set_stream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t set_tensor(Tensor* tensor, cudnnTensorFormat_t format, cudnnDataType_t type, int n,
                         int c, int h, int w) {
  *tensor = {format, n, c, h, w};
  return status_of(type == CUDNN_DATA_FLOAT);
}

cudnnStatus_t set_filter(cudnnFilterStruct* filter, cudnnDataType_t type,
                         cudnnTensorFormat_t format, int k, int c, int h, int w) {
  return set_tensor(filter, format, type, k, c, h, w);
}

cudnnStatus_t set_convolution(cudnnConvolutionStruct* convolution, int pad_y, int pad_x,
                              int stride_y, int stride_x, int dilation_y, int dilation_x,
                              cudnnConvolutionMode_t mode, cudnnDataType_t type) {
  *convolution = {stride_y, stride_x, CUDNN_DEFAULT_MATH};
  return status_of(pad_y == 0 && pad_x == 0 && dilation_y == 1 && dilation_x == 1 &&
                   mode == CUDNN_CROSS_CORRELATION && type == CUDNN_DATA_FLOAT);
}

cudnnStatus_t set_math(cudnnConvolutionStruct* convolution, cudnnMathType_t math) {
  convolution->math = math;
  return CUDNN_STATUS_SUCCESS;
}

/// The best algorithm is not deterministic, and must be passed over.
constexpr auto rank = [](cudnnHandle_t, auto*, auto*, cudnnConvolutionStruct*, auto*, int,
                         int* count, auto* ranking) {
  *count = 2;
  for (int i = 0; i < *count; ++i) {
    ranking[i].algo = static_cast<decltype(ranking->algo)>(i);
    ranking[i].status = CUDNN_STATUS_SUCCESS;
    ranking[i].determinism =
        i == deterministic_algorithm ? CUDNN_DETERMINISTIC : CUDNN_NON_DETERMINISTIC;
  }
  return CUDNN_STATUS_SUCCESS;
};

constexpr auto measure = [](cudnnHandle_t, auto*, auto*, cudnnConvolutionStruct*, auto*, auto,
                            std::size_t* bytes) {
  *bytes = workspace_bytes;
  return CUDNN_STATUS_SUCCESS;
};

enum Role { x_role, w_role, y_role };

/// All three passes sum the same terms x w y, each leaving out the factor that it computes.
template <Role a_role, Role b_role, Role result_role>
void sum_terms(const std::array<Tensor, 3>& tensors, cudnnConvolutionStruct convolution,
               const float* a, const float* b, float* result) {
  const auto& [x, w, y] = tensors;
  std::fill_n(result, tensors[result_role].size(), 0.0F);
  for (int pixel = 0; pixel < y.n * y.h * y.w; ++pixel) {
    const int image = pixel / y.w / y.h;
    const int p = pixel / y.w % y.h;
    const int q = pixel % y.w;
    for (int tap = 0; tap < w.c * w.h * w.w; ++tap) {
      const int c = tap / w.w / w.h;
      const int r = tap / w.w % w.h;
      const int s = tap % w.w;
      const int input = x.at(image, c, p * convolution.stride_y + r, q * convolution.stride_x + s);
      for (int k = 0; k < w.n; ++k) {
        const std::array<int, 3> at = {input, w.at(k, c, r, s), y.at(image, k, p, q)};
        result[at[result_role]] += a[at[a_role]] * b[at[b_role]];
      }
    }
  }
}

template <Role a_role, Role b_role, Role result_role>
constexpr auto convolve = [](cudnnHandle_t handle, const void* alpha, auto* a_tensor, const void* a,
                             auto* b_tensor, const void* b, cudnnConvolutionStruct* convolution,
                             auto algorithm, void* workspace, std::size_t bytes, const void* beta,
                             auto* result_tensor, void* result) {
  std::array<Tensor, 3> tensors = {};
  tensors[a_role] = *a_tensor;
  tensors[b_role] = *b_tensor;
  tensors[result_role] = *result_tensor;
  const auto& [x, w, y] = tensors;
  const Locked machine;
  const bool valid =
      x.n == y.n && x.c == w.c && w.n == y.c && y.h == (x.h - w.h) / convolution->stride_y + 1 &&
      y.w == (x.w - w.w) / convolution->stride_x + 1 && convolution->math == CUDNN_FMA_MATH &&
      algorithm == deterministic_algorithm && bytes >= workspace_bytes &&
      machine->memory.holds(workspace, bytes) && *static_cast<const float*>(alpha) == 1 &&
      *static_cast<const float*>(beta) == 0;
  const Work work = [=, settings = *convolution] {
    sum_terms<a_role, b_role, result_role>(tensors, settings, static_cast<const float*>(a),
                                           static_cast<const float*>(b),
                                           static_cast<float*>(result));
  };
  return status_of(valid && machine->submit(handle->stream, work) == cudaSuccess);
};

}  // namespace

Symbols cudnn_symbols() {
  return {SIMT_SYMBOL(cudnnGetErrorString, [](cudnnStatus_t) { return "the emulator refused"; }),
          SIMT_SYMBOL(cudnnCreate, create),
          SIMT_SYMBOL(cudnnDestroy, destroy),
          SIMT_SYMBOL(cudnnSetStream, set_stream),
          SIMT_SYMBOL(cudnnCreateTensorDescriptor, create),
          SIMT_SYMBOL(cudnnDestroyTensorDescriptor, destroy),
          SIMT_SYMBOL(cudnnSetTensor4dDescriptor, set_tensor),
          SIMT_SYMBOL(cudnnCreateFilterDescriptor, create),
          SIMT_SYMBOL(cudnnDestroyFilterDescriptor, destroy),
          SIMT_SYMBOL(cudnnSetFilter4dDescriptor, set_filter),
          SIMT_SYMBOL(cudnnCreateConvolutionDescriptor, create),
          SIMT_SYMBOL(cudnnDestroyConvolutionDescriptor, destroy),
          SIMT_SYMBOL(cudnnSetConvolution2dDescriptor, set_convolution),
          SIMT_SYMBOL(cudnnSetConvolutionMathType, set_math),
          SIMT_SYMBOL(cudnnGetConvolutionForwardAlgorithm_v7, rank),
          SIMT_SYMBOL(cudnnGetConvolutionBackwardFilterAlgorithm_v7, rank),
          SIMT_SYMBOL(cudnnGetConvolutionBackwardDataAlgorithm_v7, rank),
          SIMT_SYMBOL(cudnnGetConvolutionForwardWorkspaceSize, measure),
          SIMT_SYMBOL(cudnnGetConvolutionBackwardFilterWorkspaceSize, measure),
          SIMT_SYMBOL(cudnnGetConvolutionBackwardDataWorkspaceSize, measure),
          SIMT_SYMBOL(cudnnConvolutionForward, convolve<x_role, w_role, y_role>),
          SIMT_SYMBOL(cudnnConvolutionBackwardFilter, convolve<x_role, y_role, w_role>),
          SIMT_SYMBOL(cudnnConvolutionBackwardData, convolve<w_role, y_role, x_role>)};
}

}  // namespace simt
