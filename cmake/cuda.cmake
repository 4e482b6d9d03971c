# The CUDA back end: its sources, which the emulator in tests/simt compiles too, and its target.

set(QFLINT_CUDA_ARCHITECTURES "" CACHE STRING
    "GPUs to build for, such as 90. Empty is sm_75 to sm_120, with PTX for later ones")

# cuBLAS, cuDNN and NCCL are in the toolkit, or on the system, or in NVIDIA's wheels, or left out.
function(qflint_find_vendor_libraries)
  find_program(wheels_python NAMES python3 python NO_CACHE)
  execute_process(COMMAND ${wheels_python} -c "import nvidia; print(*nvidia.__path__, sep=';')"
                  OUTPUT_VARIABLE wheels OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(places HINTS ${CUDAToolkit_INCLUDE_DIRS} PATHS ${wheels}
             PATH_SUFFIXES cudnn/include cublas/include nccl/include cu${CUDAToolkit_VERSION_MAJOR}/include)
  find_path(CUBLAS_INCLUDE_DIR cublas_v2.h ${places} DOC "cuBLAS, or OFF")
  find_path(CUDNN_INCLUDE_DIR cudnn_graph.h ${places} DOC "cuDNN 9, or OFF")
  find_path(NCCL_INCLUDE_DIR nccl.h ${places} DOC "NCCL 2.10 or later, or OFF")
  if(NOT CUBLAS_INCLUDE_DIR)
    message(STATUS "No cuBLAS headers: the vendor path will be refused")
  elseif(NOT CUDNN_INCLUDE_DIR)
    message(STATUS "No cuDNN 9 headers: the vendor path will refuse convolutions")
  endif()
endfunction()

# Sets `sources` and `includes`. The loader of NVIDIA's libraries is left to the caller.
function(qflint_cuda_sources sources includes)
  set(folder ${PROJECT_SOURCE_DIR}/kernels/cuda)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.cu ${folder}/*.cpp)
  set(folders ${CUDAToolkit_INCLUDE_DIRS})
  if(CUBLAS_INCLUDE_DIR)
    list(APPEND files ${folder}/vendor/cublas.cpp ${folder}/vendor/dense.cu)
    list(APPEND folders ${CUBLAS_INCLUDE_DIR})
  else()
    list(APPEND files ${folder}/vendor/no_cublas.cpp)
  endif()
  if(CUBLAS_INCLUDE_DIR AND CUDNN_INCLUDE_DIR)
    list(APPEND files ${folder}/vendor/cudnn.cpp ${folder}/vendor/convolution.cu)
    list(APPEND folders ${CUDNN_INCLUDE_DIR})
  else()
    list(APPEND files ${folder}/vendor/no_cudnn.cpp)
  endif()
  if(NCCL_INCLUDE_DIR)
    list(APPEND files ${folder}/vendor/nccl.cpp)
    list(APPEND folders ${NCCL_INCLUDE_DIR})
  else()
    list(APPEND files ${folder}/vendor/no_nccl.cpp)
  endif()
  set(${sources} ${files} PARENT_SCOPE)
  set(${includes} ${folders} PARENT_SCOPE)
endfunction()

if(QFLINT_CUDA STREQUAL "AUTO")
  find_package(CUDAToolkit 12 QUIET)
  if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
    message(STATUS "No CUDA Toolkit 12 or later: building for the CPU alone")
    set(QFLINT_CUDA OFF)
  endif()
endif()
if(QFLINT_CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  enable_language(CUDA)
  if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)  # CMake before 3.25.2 does not know that nvcc has it.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
elseif(QFLINT_TESTS)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(CUDAToolkit_FOUND)
  qflint_find_vendor_libraries()
endif()

function(qflint_add_cuda_library target)
  # Machine code also runs on later chips of its generation: sm_86's on sm_89, for one. PTX runs
  # only on its own chip and later ones, so it is sm_100's: sm_110 has no machine code here.
  if(QFLINT_CUDA_ARCHITECTURES)
    set(architectures ${QFLINT_CUDA_ARCHITECTURES})
  elseif(CUDAToolkit_VERSION VERSION_LESS 12.8)
    set(architectures 75-real 80-real 86-real 90)
  else()
    set(architectures 75-real 80-real 86-real 90-real 100 120-real)
  endif()

  qflint_cuda_sources(sources includes)
  add_library(${target} OBJECT ${sources} ${PROJECT_SOURCE_DIR}/kernels/cuda/vendor/library.cpp)
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 20 CUDA_ARCHITECTURES "${architectures}")
  target_include_directories(${target} SYSTEM PRIVATE ${includes})
  target_compile_definitions(${target} PRIVATE QFLINT_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}"
                                               QFLINT_CUBLAS_HEADERS="${CUBLAS_INCLUDE_DIR}"
                                               QFLINT_NCCL_HEADERS="${NCCL_INCLUDE_DIR}"
                                               QFLINT_CUDNN_HEADERS="${CUDNN_INCLUDE_DIR}")
  target_link_libraries(${target} PUBLIC qflint_device PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})

  # So that a task gives the same bits as on the CPU.
  set_source_files_properties(${PROJECT_SOURCE_DIR}/kernels/cuda/step_environments.cu
                              PROPERTIES COMPILE_OPTIONS --fmad=false)

  set(options -Xptxas=-warn-spills -Xcompiler=-Wall,-Wextra)
  if(QFLINT_WERROR)
    list(APPEND options -Werror=all-warnings -Xptxas=-Werror -Xcompiler=-Werror)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${options}>")
endfunction()
