// What the real cuBLAS and cuDNN can confirm with no GPU.
#include "gpu.h"
#include "kernels/cuda/vendor/library.h"

#ifdef QFLINT_HAS_CUDNN
#include "kernels/cuda/vendor/cudnn.h"
#endif

namespace qflint::kernels::cuda {
namespace {

TEST(CudaLibrary, AMissingOneIsNamed) {
  const std::string message = test::error_of([] { Library("absent", 3); });
  EXPECT_TRUE(message.starts_with("this needs libabsent.so.3")) << message;
}

#ifdef QFLINT_HAS_CUDNN
TEST(CudaLibrary, CudnnExpectsTheOutputThatWeGiveIt) {
  const Library library("cudnn", CUDNN_MAJOR);
  // Four stacked frames; and one whose `same` padding is uneven, under a kernel that is not square.
  for (const ConvolutionShape& shape :
       {ConvolutionShape{4, 84, 84, 1, 32, 8, 8, 4, 4, 0, 0, 20, 20},
        ConvolutionShape{1, 11, 10, 3, 5, 4, 3, 2, 3, 1, 1, 6, 4}}) {
    const CudnnDescriptors described(library, PaddedConvolution(shape, 7));
    std::vector<int> nchw(4);
    ASSERT_EQ(QFLINT_FIND(library, cudnnGetConvolution2dForwardOutputDim)(
                  described.convolution.get(), described.x.get(), described.w.get(), nchw.data(),
                  &nchw[1], &nchw[2], &nchw[3]),
              CUDNN_STATUS_SUCCESS);
    EXPECT_EQ(nchw, (std::vector{7, shape.filters, shape.output_height, shape.output_width}));
  }
}
#endif

}  // namespace
}  // namespace qflint::kernels::cuda
