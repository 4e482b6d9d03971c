# README.md says what these are. Each runs in an empty folder.
enable_language(C)
set(here ${CMAKE_CURRENT_SOURCE_DIR}/0.1.0)

function(add_frozen_test name)
  add_test(NAME frozen_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/in_empty_folder.sh ${ARGN})
  set_tests_properties(frozen_${name} PROPERTIES ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python/package;KERAS_BACKEND=torch;OMP_NUM_THREADS=1")
endfunction()

add_executable(qflint_frozen_c ${here}/policy.c)
set_target_properties(qflint_frozen_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(qflint_frozen_c PRIVATE qflint::policy_shared)
add_frozen_test(c $<TARGET_FILE:qflint_frozen_c> ${PROJECT_SOURCE_DIR}/tests/fixtures/formats/0.1.0)

add_executable(qflint_frozen_cpp ${here}/library.cpp)
target_compile_options(qflint_frozen_cpp PRIVATE -O0)
target_link_libraries(qflint_frozen_cpp PRIVATE qflint::qflint_shared)
add_frozen_test(cpp $<TARGET_FILE:qflint_frozen_cpp>)

add_frozen_test(commands ${here}/commands.sh $<TARGET_FILE:qflint>)
if(QFLINT_PYTHON)
  add_frozen_test(python ${Python_EXECUTABLE} ${here}/package.py)
  add_frozen_test(imports bash -c [[test "$QFLINT_HEAVY" = 1 || exit 77 && exec "$@"]] --
                  ${Python_EXECUTABLE} ${here}/imports.py)
  set_tests_properties(frozen_imports PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_test(NAME frozen_unchanged COMMAND sha256sum --check --quiet tests/frozen/SHA256SUMS
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
