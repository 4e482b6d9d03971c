# It is the longest test, so its cost has it start first.
add_test(NAME manual COMMAND Python::Interpreter -m pytest -rs ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(manual PROPERTIES COST 100 ENVIRONMENT
  "QFLINT_BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER};PYTHONPATH=${PROJECT_BINARY_DIR}/python/package")
