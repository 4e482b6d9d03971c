# emulated_*_test.cpp needs the emulator, and native_*_test.cpp the real runtime. The rest of this
# folder runs on either.
file(GLOB either CONFIGURE_DEPENDS *_test.cpp)
file(GLOB emulated CONFIGURE_DEPENDS emulated_*_test.cpp ../simt/*_test.cpp)
file(GLOB native CONFIGURE_DEPENDS native_*_test.cpp)
list(REMOVE_ITEM either ${emulated} ${native})

if(TARGET qflint_cuda_emulated)
  add_executable(qflint_emulator_tests ${either} ${emulated})
  target_link_libraries(qflint_emulator_tests PRIVATE
                        qflint_cuda_emulated qflint_cases qflint_train GTest::gtest_main)
  qflint_expose(qflint_emulator_tests tests/support)
  target_compile_options(qflint_emulator_tests PRIVATE -O1)
  # A sanitizer slows the emulator some twenty times. Under ASan, qflint_tests runs the table.
  set(quick Simt.*:CudaGraph.*:CudaFusion.*:*TensorCores.PassASample*)
  if(QFLINT_SANITIZE MATCHES "thread")
    set(filter --gtest_filter=${quick}:CudaThreads.*)
  elseif(QFLINT_SANITIZE)
    set(filter --gtest_filter=${quick}:CudaDevice.*)
  endif()
  add_test(NAME qflint_emulator_tests COMMAND qflint_emulator_tests --gtest_brief=1 ${filter})
endif()

# The tests of qflint_tests again, with the real back end as their cuda device.
if(QFLINT_CUDA)
  add_executable(qflint_gpu_tests ${either} ${native})
  target_link_libraries(qflint_gpu_tests PRIVATE qflint_cuda qflint_test_objects)
  qflint_cuda_sources(sources includes)
  target_include_directories(qflint_gpu_tests SYSTEM PRIVATE ${includes})
  target_compile_options(qflint_gpu_tests PRIVATE -O1)
  add_test(NAME qflint_gpu_tests COMMAND qflint_gpu_tests --gtest_brief=1 --gtest_filter=*cuda*:Cuda*)
  add_test(NAME qflint_with_no_gpu COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/no_gpu.sh $<TARGET_FILE:qflint>)
endif()
