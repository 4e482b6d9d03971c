# A project of its own, for an installed qflint. Copy this folder anywhere, and then:
#
#   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_QFLINT_IS && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.25)
project(qflint_examples LANGUAGES C CXX)

if(NOT TARGET qflint::qflint)
  find_package(qflint 0.2 REQUIRED)
endif()

add_executable(control_loop control_loop.c)
target_link_libraries(control_loop PRIVATE qflint::policy)

add_executable(train_from_c train_from_c.c)
target_link_libraries(train_from_c PRIVATE qflint::qflint)

# An environment's library needs qflint's headers, and links nothing of it.
add_library(cartpole_library MODULE cartpole_library.c)
set_target_properties(cartpole_library PROPERTIES OUTPUT_NAME cartpole)
target_include_directories(cartpole_library PRIVATE
                           $<TARGET_PROPERTY:qflint::policy,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(cartpole_library PRIVATE $<$<PLATFORM_ID:Linux>:m>)

set(learners cartpole learn_while_acting own_environment own_task text_game)
foreach(name IN LISTS learners)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE qflint::qflint)
endforeach()

# Compiled by nvcc, a task runs on the GPU too. Name yours in CMAKE_CUDA_ARCHITECTURES.
option(TASK_ON_GPU "Compile own_task.cpp as CUDA" OFF)
if(TASK_ON_GPU)
  enable_language(CUDA)
  set_source_files_properties(own_task.cpp PROPERTIES LANGUAGE CUDA COMPILE_OPTIONS "-std=c++20;--fmad=false")
endif()

# Each exits with 0 if it works. The control loop runs the policy that own_environment saves.
if(PROJECT_IS_TOP_LEVEL)
  enable_testing()
  foreach(name IN LISTS learners ITEMS train_from_c)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
  add_test(NAME control_loop COMMAND control_loop servo.safetensors)
  set_tests_properties(own_environment PROPERTIES FIXTURES_SETUP servo)
  set_tests_properties(control_loop PROPERTIES FIXTURES_REQUIRED servo)
endif()
