# Every test is in one program, qflint_tests, which is linked once.
file(GLOB test_sources CONFIGURE_DEPENDS support/*.cpp */*_test.cpp)
list(FILTER test_sources EXCLUDE REGEX "/tests/(simt|cuda)/[^/]*$")
set(QFLINT_TEST_FILES "" CACHE STRING "Builds only the test files whose paths match this expression")
if(QFLINT_TEST_FILES)
  list(FILTER test_sources INCLUDE REGEX "/support/[^/]*$|${QFLINT_TEST_FILES}")
endif()
if(NOT QFLINT_PROPERTY_TESTS)
  list(FILTER test_sources EXCLUDE REGEX "/properties_test.cpp$")
endif()
# The thread sanitizer runs only the cases with "Thread" in their names, so the rest are not built.
if(QFLINT_SANITIZE STREQUAL "thread")
  foreach(source ${test_sources})
    file(STRINGS ${source} threaded REGEX "^TEST.*Thread")
    if(source MATCHES "_test.cpp$" AND NOT threaded)
      list(REMOVE_ITEM test_sources ${source})
    endif()
  endforeach()
endif()

add_library(qflint_test_objects OBJECT ${test_sources})
qflint_expose(qflint_test_objects tests/support)
foreach(layer core io device kernels cases nn policy export replay agents envs train c_api)
  if(TARGET qflint_${layer})
    target_link_libraries(qflint_test_objects PUBLIC qflint_${layer})
  endif()
endforeach()
target_link_libraries(qflint_test_objects PUBLIC GTest::gtest_main GTest::gmock hwy::hwy ${CMAKE_DL_LIBS}
                      $<$<BOOL:${QFLINT_PROPERTY_TESTS}>:rapidcheck>)
target_link_libraries(qflint_test_objects PUBLIC qflint_gif GIF::GIF)
target_compile_definitions(qflint_test_objects
                           PUBLIC QFLINT_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
# The time goes into the library, so the tests are built to compile quickly.
target_compile_options(qflint_test_objects PRIVATE -O0)
target_precompile_headers(qflint_test_objects PRIVATE <gtest/gtest.h> <fmt/format.h> <qflint/qflint.hpp>
                          <algorithm> <cmath> <fstream> <future> <numeric> <random> <ranges>
                          <kernels/buffer.h> <policy/model.h>)
# Each folder is one unit, since the files instantiate mostly the same templates.
qflint_compile_together(qflint_test_objects)
set_target_properties(qflint_test_objects PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source ${test_sources})
  string(REGEX MATCH "/([a-z_]+)/[^/]*_test.cpp$" matched ${source})
  if(matched)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
  endif()
endforeach()

if(MINGW)  # Unless they are inlined, the names of a variant's functions outgrow a COFF file.
  set_source_files_properties(kernels/table_test.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()

add_executable(qflint_tests)
target_link_libraries(qflint_tests PRIVATE qflint_test_objects qflint_manifest)
add_subdirectory(libraries)

add_dependencies(qflint_tests qflint)
set_source_files_properties(cli/cli_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS QFLINT_PROGRAM="$<TARGET_FILE:qflint>")
if(QFLINT_SANITIZE)
  set_source_files_properties(support/allocations.cpp support/realtime.cpp
                              PROPERTIES COMPILE_DEFINITIONS QFLINT_SANITIZED)
endif()

add_executable(qflint_train_from_c ../examples/train_from_c.c)
target_link_libraries(qflint_train_from_c PRIVATE qflint_c_api qflint_cuda)
add_test(NAME train_from_c COMMAND qflint_train_from_c)

add_executable(qflint_export_cases policy/export_cases.cpp)
target_link_libraries(qflint_export_cases PRIVATE qflint_policy)
qflint_expose(qflint_export_cases tests/support)
target_compile_options(qflint_export_cases PRIVATE -O0)

add_executable(qflint_tree_drift ../bench/tree_drift.cpp)
target_link_libraries(qflint_tree_drift PRIVATE qflint_kernels qflint_cuda)
add_test(NAME tree_drift COMMAND qflint_tree_drift 1e6)

# Its cuda device is the emulator, where that can be built.
if(QFLINT_EMULATOR AND CUDAToolkit_FOUND AND CUBLAS_INCLUDE_DIR)
  add_subdirectory(simt)
  target_link_libraries(qflint_tests PRIVATE qflint_cuda_emulated)
else()
  message(STATUS "The tests leave out the CUDA emulator: it needs QFLINT_EMULATOR and the toolkit with cuBLAS")
  target_link_libraries(qflint_tests PRIVATE qflint_cuda)
endif()
add_subdirectory(cuda)
# A program with no sanitizer cannot link a library with one.
if(QFLINT_INSTALL AND NOT QFLINT_SANITIZE AND NOT WIN32)
  add_subdirectory(install)
  add_subdirectory(frozen)
endif()
if(QFLINT_PYTHON)
  add_subdirectory(python)
  if(QFLINT_INSTALL)
    add_subdirectory(manual)
  endif()
endif()

# A process for each test would take longer to start than most tests take to run.
set(shards 4)
foreach(shard RANGE 1 ${shards})
  math(EXPR index "${shard} - 1")
  add_test(NAME qflint_tests_${shard} COMMAND qflint_tests --gtest_brief=1)
  set_tests_properties(qflint_tests_${shard} PROPERTIES
                       ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}")
endforeach()
