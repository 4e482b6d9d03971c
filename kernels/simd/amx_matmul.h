// The matmul of matmul.h in bf16, on the tiles of amx.h.
#pragma once

#include <memory>

#include "kernels/processor.h"
#include "kernels/simd/methods.h"

namespace qflint::kernels::simd {

/// `amx` selects the hardware or the software model of amx_model.h.
std::unique_ptr<RoundedMatmul> make_amx_matmul(Amx amx);

}  // namespace qflint::kernels::simd
