// The table of cases in more thread orders, and on GPUs of other sizes. The size decides between
// wide and narrow tiles, and how far sums are split.
#include "gpu.h"
#include "simt/simt.h"

namespace qflint::test {
namespace {

class CudaTable : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Multiprocessors, CudaTable, testing::Values(1, 16, 132),
                         testing::PrintToStringParamName());

TEST_P(CudaTable, Passes) {
  const simt::Configured gpu({.seed = 100U + GetParam(), .multiprocessors = GetParam()});
  expect_cases_pass(*kernels::open_cuda_device(0, false));
}

}  // namespace
}  // namespace qflint::test
