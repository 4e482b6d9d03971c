# qflint_cuda_emulated: the CUDA back end's own sources, built by the host compiler, over a runtime
# that runs them on the CPU.
qflint_cuda_sources(back_end includes)
set(emulator cublas.cpp grid.cpp library.cpp machine.cpp memory.cpp runtime.cpp tensor_cores.cpp)
add_library(qflint_cuda_emulated OBJECT ${back_end} ${emulator})
if(CUDNN_INCLUDE_DIR)
  target_sources(qflint_cuda_emulated PRIVATE cudnn.cpp)
  target_compile_definitions(qflint_cuda_emulated PUBLIC SIMT_CUDNN)
endif()

qflint_expose(qflint_cuda_emulated tests/simt)
target_include_directories(qflint_cuda_emulated PUBLIC include)
target_include_directories(qflint_cuda_emulated SYSTEM PUBLIC ${includes})
target_link_libraries(qflint_cuda_emulated PUBLIC qflint_device PRIVATE Boost::context)
target_compile_definitions(qflint_cuda_emulated PUBLIC QFLINT_TASKS_ON_GPU)
# nvcc lets a float4 alias floats, and the host compiler must too.
target_compile_options(qflint_cuda_emulated PUBLIC -fno-strict-aliasing -Wno-unknown-pragmas)

list(FILTER back_end INCLUDE REGEX "\\.cu$")
set_source_files_properties(${back_end} PROPERTIES LANGUAGE CXX)

if(QFLINT_SANITIZE MATCHES "address")
  target_compile_definitions(qflint_cuda_emulated PUBLIC SIMT_ASAN)
endif()
if(QFLINT_SANITIZE MATCHES "undefined")
  target_compile_definitions(qflint_cuda_emulated PUBLIC SIMT_UBSAN)
endif()
if(QFLINT_SANITIZE MATCHES "thread")
  target_compile_definitions(qflint_cuda_emulated PUBLIC SIMT_TSAN)
  set_source_files_properties(grid.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
endif()
