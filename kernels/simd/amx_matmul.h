// The matmul of matmul.h in bf16, on the tiles of amx.h.
#pragma once

#include <memory>

#include "kernels/processor.h"
#include "kernels/simd/methods.h"

namespace qflint::kernels::simd {

/// For the hardware, or the model.
std::unique_ptr<RoundedMatmul> make_amx_matmul(Amx amx);

}  // namespace qflint::kernels::simd
