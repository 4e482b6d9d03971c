# Each example is a program, and a test that passes if it exits with 0.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE qflint::qflint)
  if(NOT QFLINT_SANITIZE)  # Under a sanitizer, whole training runs take minutes.
    add_test(NAME example_${name} COMMAND example_${name})
  endif()
  add_dependencies(qflint_tests example_${name})
endforeach()
