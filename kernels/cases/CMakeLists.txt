file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(qflint_cases STATIC ${sources})
target_link_libraries(qflint_cases PUBLIC qflint_kernels)
# Every build of the program compiles these, and none of them is hot.
target_compile_options(qflint_cases PRIVATE -O1)
qflint_compile_together(qflint_cases)
