file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/entry.cpp$")
add_library(qflint_cli OBJECT ${sources})
qflint_expose(qflint_cli tools/cli)
qflint_compile_together(qflint_cli)
target_link_libraries(qflint_cli PUBLIC qflint_train qflint_cases qflint_export qflint_gif qflint_console qflint_mpi
                      PRIVATE CLI11::CLI11)
target_compile_definitions(qflint_cli PRIVATE QFLINT_VERSION="${PROJECT_VERSION}")
# Only the benchmarks' loops are hot, and optimising the rest would lengthen the first build.
if(QFLINT_SANITIZE)
  target_compile_options(qflint_cli PRIVATE $<$<CONFIG:Release>:-O0>)
else()
  target_compile_options(qflint_cli PRIVATE $<$<CONFIG:Release>:-O1>)
endif()
qflint_optimise(qflint_cli -O3 bench/bench_act.cpp bench/bench_train.cpp)

add_executable(qflint entry.cpp)
target_link_libraries(qflint PRIVATE qflint_cli qflint_cuda qflint_manifest)
