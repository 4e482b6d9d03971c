add_test(NAME python COMMAND Python::Interpreter -m pytest ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python PROPERTIES ENVIRONMENT
  "QFLINT_PROGRAM=$<TARGET_FILE:qflint>;PYTHONPATH=${PROJECT_BINARY_DIR}/python/package")

# The tests in ranks/ need mpirun, and both cores.
if(QFLINT_MPI)
  add_executable(qflint_without_mpi ${PROJECT_SOURCE_DIR}/tools/cli/entry.cpp ${PROJECT_SOURCE_DIR}/src/mpi/no_mpi.cpp)
  target_link_libraries(qflint_without_mpi PRIVATE qflint_cli qflint_cuda)
  add_test(NAME python_ranks COMMAND Python::Interpreter -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/ranks)
  get_test_property(python ENVIRONMENT variables)
  set_tests_properties(python_ranks PROPERTIES PROCESSORS 2 ENVIRONMENT "${variables};QFLINT_RANKS_TESTS=1")
endif()
