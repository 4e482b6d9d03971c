file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(qflint_cases STATIC ${sources})
target_link_libraries(qflint_cases PUBLIC qflint_device)
# Every build of the program compiles these, and none of them is hot.
target_compile_options(qflint_cases PRIVATE -O1)
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set_target_properties(qflint_cases PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
