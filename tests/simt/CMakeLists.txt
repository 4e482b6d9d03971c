# qflint_cuda_emulated: the CUDA back end's own sources, built by the host compiler, over a runtime
# that runs them on the CPU.
qflint_cuda_sources(back_end includes)
set(kernels ${back_end})
list(FILTER kernels INCLUDE REGEX "/cuda/[^/]*\\.cu$")
list(REMOVE_ITEM back_end ${kernels})
set(cu_files ${kernels} ${back_end})
list(FILTER cu_files INCLUDE REGEX "\\.cu$")
set_source_files_properties(${cu_files} PROPERTIES LANGUAGE CXX)

# All but the hand-written kernels.
add_library(qflint_emulator OBJECT ${back_end} cublas.cpp graph.cpp grid.cpp library.cpp machine.cpp
                                   memory.cpp runtime.cpp tensor_cores.cpp traffic.cpp)
if(CUDNN_INCLUDE_DIR)
  target_sources(qflint_emulator PRIVATE cudnn.cpp)
  target_compile_definitions(qflint_emulator PUBLIC SIMT_CUDNN)
endif()
if(NCCL_INCLUDE_DIR)
  target_sources(qflint_emulator PRIVATE nccl.cpp)
  target_compile_definitions(qflint_emulator PUBLIC SIMT_NCCL)
endif()
qflint_expose(qflint_emulator tests/simt)
target_include_directories(qflint_emulator PUBLIC include)
target_include_directories(qflint_emulator SYSTEM PUBLIC ${includes})
target_link_libraries(qflint_emulator PUBLIC qflint_device PRIVATE Boost::context)
target_compile_definitions(qflint_emulator PUBLIC QFLINT_TASKS_ON_GPU)
# nvcc lets a float4 alias floats, and the host compiler must too.
target_compile_options(qflint_emulator PUBLIC -fno-strict-aliasing -Wno-unknown-pragmas)
qflint_compile_together(qflint_emulator)
set_source_files_properties(grid.cpp tensor_cores.cpp traffic.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

function(qflint_emulated_kernels target)
  add_library(${target} OBJECT ${kernels})
  target_link_libraries(${target} PUBLIC qflint_emulator)
  target_sources(${target} INTERFACE $<TARGET_OBJECTS:qflint_emulator>)
  qflint_compile_together(${target})
endfunction()
qflint_emulated_kernels(qflint_cuda_emulated)

# qflint_cuda_counted: the same, with every access reported to hooks.cpp. The optimiser must leave
# a Quad in one piece, as nvcc does.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT QFLINT_SANITIZE)
  qflint_emulated_kernels(qflint_cuda_counted)
  add_library(qflint_planted_traffic OBJECT planted_traffic.cpp)
  target_link_libraries(qflint_planted_traffic PRIVATE qflint_emulator)
  foreach(target qflint_cuda_counted qflint_planted_traffic)
    target_compile_options(${target} PRIVATE -O1 -fno-tree-sra -fsanitize=thread
                                             --param=tsan-instrument-func-entry-exit=0)
  endforeach()
  add_library(qflint_hooks OBJECT hooks.cpp)
  target_link_libraries(qflint_hooks PRIVATE qflint_emulator)
  target_sources(qflint_cuda_counted INTERFACE $<TARGET_OBJECTS:qflint_hooks>)
endif()

if(QFLINT_SANITIZE MATCHES "address")
  target_compile_definitions(qflint_emulator PUBLIC SIMT_ASAN)
endif()
if(QFLINT_SANITIZE MATCHES "undefined")
  target_compile_definitions(qflint_emulator PUBLIC SIMT_UBSAN)
endif()
if(QFLINT_SANITIZE MATCHES "thread")
  target_compile_definitions(qflint_emulator PUBLIC SIMT_TSAN)
  set_source_files_properties(grid.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
endif()
