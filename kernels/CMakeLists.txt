# The device interface, and memory allocation for the CPU devices.
add_library(qflint_device STATIC device.cpp footprint.cpp host.cpp processor.cpp)
qflint_expose(qflint_device kernels)
target_link_libraries(qflint_device PUBLIC qflint_core)
qflint_compile_together(qflint_device)

# What a policy needs to act on the CPU.
set(forward_sources
    eigen/dueling.cpp eigen/embedding.cpp eigen/factored.cpp eigen/mean_pool.cpp eigen/scale_bytes.cpp
    eigen/rescale.cpp simd/convolution.cpp simd/dense.cpp simd/inference_device.cpp simd/one_hot.cpp simd/patches.cpp
    simd/instruction_set.cpp simd/recurrent.cpp simd/recurrent_gates.cpp
    simd/matmul.cpp simd/quantised.cpp simd/single_row.cpp simd/sparse.cpp simd/thin.cpp
    simd/thread_pool.cpp simd/activation.cpp simd/add.cpp simd/layer_norm.cpp simd/max_pool.cpp
    simd/rearrange.cpp simd/expected_values.cpp simd/amx.cpp simd/lone_sums.cpp simd/methods.cpp
    simd/staging.cpp simd/winograd.cpp simd/winograd_transforms.cpp)
add_library(qflint_forward STATIC ${forward_sources})
target_link_libraries(qflint_forward PUBLIC qflint_device PRIVATE Eigen3::Eigen hwy::hwy Threads::Threads)
# Vectors of unknown length cannot form a register tile, and SSSE3 would add little to SSE4.
set(left_out "HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV")
if(QFLINT_SANITIZE STREQUAL "thread")  # Threads share out work alike under every instruction set.
  string(APPEND left_out "|HWY_AVX3|HWY_SSE4")
elseif(QFLINT_SANITIZE)  # SSE4 runs the same source as AVX2, with shorter vectors.
  string(APPEND left_out "|HWY_SSE4")
endif()
target_compile_definitions(qflint_forward PUBLIC "HWY_DISABLED_TARGETS=(${left_out})")

file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS eigen/*.cpp simd/*.cpp)
list(REMOVE_ITEM sources ${forward_sources})
add_library(qflint_kernels STATIC devices.cpp ${sources})
target_link_libraries(qflint_kernels PUBLIC qflint_forward PRIVATE Eigen3::Eigen hwy::hwy Threads::Threads)

# Highway includes each SIMD source once per instruction set, so those stay out of the unity build.
qflint_compile_together(qflint_forward)
qflint_compile_together(qflint_kernels)
file(GLOB tuned_sources CONFIGURE_DEPENDS simd/*.cpp)
set_source_files_properties(${tuned_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Instead they share a precompiled header, which is only valid for a source with the usual flags.
target_precompile_headers(qflint_forward PRIVATE <algorithm> <atomic> <cmath> <functional> <memory> <string>
                          <vector> <fmt/core.h> <kernels/device.h>)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_precompile_headers(qflint_forward PRIVATE <immintrin.h>)
endif()
target_precompile_headers(qflint_kernels REUSE_FROM qflint_forward)

# The policy library is kept small. These take little of its time.
qflint_optimise(qflint_device -Os host.cpp processor.cpp)
qflint_optimise(qflint_device -O2 device.cpp)
qflint_optimise(qflint_forward -O2 eigen/dueling.cpp eigen/factored.cpp simd/amx.cpp simd/convolution.cpp
                simd/methods.cpp simd/patches.cpp simd/recurrent.cpp simd/staging.cpp simd/winograd.cpp)

# These flags give a task the same bits on every device, and let its conditionals be vectorised.
set_source_files_properties(eigen/step_environments.cpp simd/step_environments.cpp PROPERTIES
                            SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-ffp-contract=off;-fno-trapping-math")
if(MINGW)  # With exceptions, GCC 12 crashes as it splits up a tile's vectors.
  set_source_files_properties(simd/bf16.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -fno-exceptions)
endif()
if(QFLINT_SANITIZE MATCHES fuzzer)  # Instrumented in full, one unrolled tile takes minutes to compile.
  set_source_files_properties(simd/matmul.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                              COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link,undefined)
endif()

# A program links one library that defines open_cuda_device. The tests have another: the emulator's.
if(QFLINT_CUDA)
  qflint_add_cuda_library(qflint_cuda)
else()
  add_library(qflint_cuda OBJECT no_cuda.cpp)
  target_link_libraries(qflint_cuda PUBLIC qflint_device)
endif()

add_subdirectory(cases)
