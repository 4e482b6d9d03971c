// The tuned kernels are compiled for several instruction sets, and by default run the best.
#pragma once

#include <string_view>

namespace qflint::kernels::simd {

/// The name of the instruction set in use.
const char* instruction_set();
bool has_avx512();

/// Sets it for the whole process. Call it before any device is opened, since packed weights depend
/// on it.
void choose_instruction_set(std::string_view name);

}  // namespace qflint::kernels::simd
