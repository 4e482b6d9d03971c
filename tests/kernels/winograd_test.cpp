// Which layers take Winograd's algorithm. The table of cases checks what it gives.
#include "kernels/simd/winograd.h"

#include "kernels/simd/winograd_transforms.h"
#include "support/devices.h"

namespace qflint::kernels::simd {
namespace {

QFLINT_ON_DEVICES(Winograd, test::DeviceTest, test::instruction_sets());

ConvolutionLayer square_layer(int side, int channels, int filters, int kernel, int stride) {
  const int out = (side - kernel) / stride + 1;
  ConvolutionLayer layer = {};
  layer.shape = {1, side, side, channels, filters, kernel, kernel, stride, stride, 0, 0, out, out};
  layer.input_type = ElementType::float32;
  return layer;
}

TEST_P(Winograd, PaysForTheUsualLayers) {
  ConvolutionLayer frames = square_layer(84, 4, 32, 8, 4);
  std::swap(frames.shape.planes, frames.shape.channels);
  frames.input_type = ElementType::uint8;
  for (const ConvolutionLayer& layer :
       {frames, square_layer(20, 32, 64, 4, 2), square_layer(9, 64, 64, 3, 1)})
    EXPECT_EQ(winograd_cost(layer, 32) < 0.6, has_winograd());
}

TEST_P(Winograd, LeavesOtherShapesAlone) {
  EXPECT_GT(winograd_cost(square_layer(20, 32, 64, 5, 1), 32), 1);
  EXPECT_GT(winograd_cost(square_layer(20, 32, 64, 3, 2), 32), 1);
  EXPECT_GT(winograd_cost(square_layer(20, 3, 64, 3, 1), 32), 1);
  EXPECT_GT(winograd_cost(square_layer(3, 64, 64, 3, 1), 32), 1);
}

TEST_P(Winograd, NeverNeedsMoreScratchForFewerImages) {
  const ConvolutionLayer layer = square_layer(9, 64, 64, 3, 1);
  for (int images = 1; images < 40; ++images) {
    EXPECT_LE(scratch_bytes(ConvolutionForward{layer, images}),
              scratch_bytes(ConvolutionForward{layer, images + 1}));
    EXPECT_LE(scratch_bytes(ConvolutionBackward{layer, images}),
              scratch_bytes(ConvolutionBackward{layer, images + 1}));
  }
}

}  // namespace
}  // namespace qflint::kernels::simd
