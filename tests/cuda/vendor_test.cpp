// Under the emulator the libraries are stand-ins, so there these check only our side of each call.
#include "gpu.h"

namespace qflint::test {
namespace {

using CudaVendor = GpuTest;

#ifdef QFLINT_HAS_CUBLAS
TEST_F(CudaVendor, PassesTheDenseCases) {
  expect_cases_pass(*kernels::open_cuda_device(0, true), "dense");
}
#endif

#ifdef QFLINT_HAS_CUDNN
TEST_F(CudaVendor, PassesTheConvolutionCases) {
  expect_cases_pass(*kernels::open_cuda_device(0, true), "convolution");
}
#endif

}  // namespace
}  // namespace qflint::test
