# The interface, and the memory of the CPU's devices.
add_library(qflint_device STATIC device.cpp host.cpp)
qflint_expose(qflint_device kernels)
target_link_libraries(qflint_device PUBLIC qflint_core)

file(GLOB eigen_sources CONFIGURE_DEPENDS eigen/*.cpp)
add_library(qflint_kernels STATIC devices.cpp ${eigen_sources})
target_link_libraries(qflint_kernels PUBLIC qflint_device PRIVATE Eigen3::Eigen)

# A program links one library that defines open_cuda_device. The tests have another: the emulator's.
if(QFLINT_CUDA)
  qflint_add_cuda_library(qflint_cuda)
else()
  add_library(qflint_cuda OBJECT no_cuda.cpp)
  target_link_libraries(qflint_cuda PUBLIC qflint_device)
endif()

add_subdirectory(cases)
