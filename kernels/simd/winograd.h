// Winograd's convolution (Lavin and Gray, 2016). For a tile x of n x n inputs and a kernel w,
//
//   forward    V = B^T x B      U = G w G^T       M = V * U, point by point      z = A^T M A
//   backward   dM = A dz A^T    dU = V * dM       dV = dM * U
//              dw = G^T dU G    dx = B dV B^T
//
// Over all the tiles, channels and filters, each of the n x n points is one matmul. That is 36
// multiplications in place of 144 for a kernel of 3 x 3.
//
// A stride of s is no obstacle if the kernel is 2 s or 3 s wide: each cell of s x s pixels counts
// as one pixel, with that many times the channels. So 8 x 8 with a stride of 4 is 2 x 2.
#pragma once

#include "kernels/simd/kernels.h"

namespace qflint::kernels::simd {

/// The cost as in methods.h, relative to the im2col matmul. It is more than 1 if the shape does not
/// suit.
double winograd_cost(const ConvolutionLayer& layer, int images);

/// Whether a layer that suits may compute its input's grad this way too. An input at the edge has a
/// gradient of few terms, and with few filters the rounding errors of a large tile would be too
/// large a share of it.
bool suits_winograd_input_grad(const ConvolutionLayer& layer);

std::size_t winograd_bytes(const ConvolutionForward& op);
std::size_t winograd_bytes(const ConvolutionBackward& op);

void run_winograd(const Cores& cores, const ConvolutionForward& op);
void run_winograd(const Cores& cores, const ConvolutionBackward& op);

}  // namespace qflint::kernels::simd
