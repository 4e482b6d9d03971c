# The package is laid out in <build>/python/package, and installs as the component "python".
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy GLOBAL)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/package/qflint)
file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(qflint_python NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_compile_options(nanobind-static PRIVATE -w)
qflint_expose(qflint_python python/bindings)
qflint_compile_together(qflint_python)
target_link_libraries(qflint_python PRIVATE qflint_cli qflint_cuda Python::NumPy)
target_compile_definitions(qflint_python PRIVATE QFLINT_VERSION="${PROJECT_VERSION}")
target_compile_options(qflint_python PRIVATE $<$<CONFIG:Release>:-O2>)
set_target_properties(qflint_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

file(MAKE_DIRECTORY ${package})
file(GLOB entries RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/qflint CONFIGURE_DEPENDS
     qflint/*.py qflint/*.pyi qflint/py.typed qflint/_sweep qflint/_weights)
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/qflint/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

set(component COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY qflint DESTINATION . ${component} PATTERN __pycache__ EXCLUDE)
install(TARGETS qflint_python RUNTIME_DEPENDENCY_SET libraries LIBRARY DESTINATION qflint ${component})
if(LINUX)
  # Bundle the shared libraries that the module needs, except those that every system has. MPI must
  # be the system's own, to match its mpirun.
  install(RUNTIME_DEPENDENCY_SET libraries
          PRE_EXCLUDE_REGEXES "^ld-" "^libmpi" "^lib(c|dl|gcc_s|m|pthread|rt|stdc[+][+])[.]so"
          LIBRARY DESTINATION qflint/lib ${component})
  set_target_properties(qflint_python PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  target_link_options(qflint_python PRIVATE LINKER:--exclude-libs,ALL)
endif()
