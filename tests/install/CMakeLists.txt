# Each script uses qflint as another project would, in a temporary folder.
set(scripts installed subdirectory symbols)
# The limit is on qflint's own code, and a fetched dependency would be inside the library.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND fmt_FOUND AND hwy_FOUND AND UTF8PROC_LIBRARY)
  list(APPEND scripts size)
endif()
if(QFLINT_CUDA)
  set(nvcc "CUDACXX=${CMAKE_CUDA_COMPILER};")
endif()
foreach(script IN LISTS scripts)
  add_test(NAME install_${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(install_${script} PROPERTIES ENVIRONMENT
    "CXX=${CMAKE_CXX_COMPILER};${nvcc}CMAKE_GENERATOR=${CMAKE_GENERATOR};LIBDIR=${CMAKE_INSTALL_LIBDIR}")
endforeach()
