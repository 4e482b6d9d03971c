add_subdirectory(os)
qflint_layer(core PUBLIC qflint_os fmt::fmt PRIVATE utf8proc)
target_include_directories(qflint_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
qflint_layer(io EXCEPT io/gif.cpp io/toml.cpp PUBLIC qflint_core
             PRIVATE nlohmann_json::nlohmann_json qflint_xxhash qflint_protozero qflint_fast_float)
qflint_layer(nn PUBLIC qflint_device qflint_io PRIVATE qflint_forward)
# So that a resized frame rounds to the same bytes on every machine, and in an export.
target_compile_options(qflint_nn PRIVATE -ffp-contract=off)
qflint_layer(policy PUBLIC qflint_nn PRIVATE qflint_forward)

# The policy library is kept under 1 MB, and much of it runs once: it reads a file, checks it and
# builds a network. That part is compiled for size, and the rest of core and io with -O2. It does
# without fmt/format.h, whose templates would add 50 kB.
if(NOT QFLINT_SANITIZE)
  target_compile_options(qflint_core PRIVATE $<$<CONFIG:Release>:-O2>)
  target_compile_options(qflint_io PRIVATE $<$<CONFIG:Release>:-O2>)
endif()
qflint_optimise(qflint_core -Os core/declarations.cpp core/parts.cpp core/ranks.cpp core/setting.cpp
                core/text.cpp core/value.cpp)
qflint_optimise(qflint_io -Os io/file.cpp io/json.cpp io/safetensors.cpp)
qflint_optimise(qflint_nn -Os nn/architecture.cpp nn/frames.cpp nn/graph.cpp nn/layer.cpp nn/layers/window.cpp
                nn/lowering.cpp nn/network.cpp nn/quantised_network.cpp nn/settings.cpp nn/value_shape.cpp
                nn/weights.cpp)
qflint_optimise(qflint_policy -Os policy/channel.cpp policy/file.cpp policy/groups.cpp policy/model.cpp
                policy/team.cpp)
qflint_optimise(qflint_policy -O2 policy/c_interface.cpp policy/c_support.cpp policy/context.cpp
                policy/context_groups.cpp policy/policy.cpp)

qflint_layer(replay PUBLIC qflint_nn qflint_kernels)
qflint_layer(agents PUBLIC qflint_policy qflint_replay)
target_compile_definitions(qflint_agents PRIVATE QFLINT_VERSION="${PROJECT_VERSION}")
qflint_layer(envs PUBLIC qflint_kernels qflint_toml)
target_compile_options(qflint_envs PRIVATE -ffp-contract=off)  # As the tasks' kernels are.
qflint_layer(train PUBLIC qflint_agents qflint_envs qflint_toml)
qflint_embed_presets(qflint_train)
qflint_layer(c_api PUBLIC qflint_train)

# Only the command and the Python package link this.
if(QFLINT_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3 REQUIRED COMPONENTS CXX)
  qflint_layer(mpi EXCEPT mpi/no_mpi.cpp PUBLIC qflint_io PRIVATE MPI::MPI_CXX Threads::Threads)
else()
  qflint_layer(mpi EXCEPT mpi/mpi.cpp PUBLIC qflint_io)
endif()
set_target_properties(qflint_mpi PROPERTIES UNITY_BUILD OFF)

# Apart from the rest of policy, so that a program that only acts does not carry it.
file(GLOB export_sources CONFIGURE_DEPENDS policy/export/*.cpp)
add_library(qflint_export STATIC ${export_sources})
qflint_compile_together(qflint_export)
target_link_libraries(qflint_export PUBLIC qflint_policy PRIVATE qflint_protozero)
target_compile_definitions(qflint_export PRIVATE QFLINT_VERSION="${PROJECT_VERSION}")

# Apart from the rest of io, so that a program that only acts does not need toml++.
add_library(qflint_toml STATIC io/toml.cpp)
target_link_libraries(qflint_toml PUBLIC qflint_io PRIVATE tomlplusplus::tomlplusplus)

# Apart from the rest of io, so that only a program that records needs giflib.
add_library(qflint_gif STATIC io/gif.cpp)
qflint_expose(qflint_gif src/io)
target_link_libraries(qflint_gif PUBLIC qflint_core PRIVATE GIF::GIF)

if(NOT QFLINT_SANITIZE)  # The first build should be short. These only launch kernels, or are not hot.
  target_compile_options(qflint_agents PRIVATE $<$<CONFIG:Release>:-O2>)
  target_compile_options(qflint_train PRIVATE $<$<CONFIG:Release>:-O2>)
  target_compile_options(qflint_export PRIVATE $<$<CONFIG:Release>:-O1>)
  target_compile_options(qflint_toml PRIVATE $<$<CONFIG:Release>:-O1>)
elseif(NOT QFLINT_SANITIZE MATCHES fuzzer)  # Instrumented code is slow to optimise.
  foreach(layer_that_is_not_hot export toml train)
    target_compile_options(qflint_${layer_that_is_not_hot} PRIVATE -O0)
  endforeach()
endif()
