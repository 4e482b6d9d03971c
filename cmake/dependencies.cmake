# Each library comes from the system if it is there, and otherwise from a pinned release. To build
# offline from sources, point FETCHCONTENT_SOURCE_DIR_<NAME> at them.
include(FetchContent)

# Unpacks `tag` of a Git repository, and adds its CMake project with the given OPTION=VALUE pairs.
# With SOURCES_ONLY the caller makes the target, from ${source_dir}.
function(qflint_fetch name repository tag)
  cmake_parse_arguments(PARSE_ARGV 3 arg "SOURCES_ONLY" "" "OPTIONS;SUBMODULES")
  message(STATUS "${name} is not installed: using ${tag} of ${repository}")
  if(arg_SOURCES_ONLY)
    set(subfolder SOURCE_SUBDIR none)
  endif()
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag}
                       GIT_SUBMODULES "${arg_SUBMODULES}" ${subfolder} SYSTEM)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)  # Lets these variables stand in for the project's options.
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)  # CMake 4 refuses projects that ask for less.
  foreach(option BUILD_SHARED_LIBS=OFF BUILD_TESTING=OFF ${arg_OPTIONS})
    string(REPLACE "=" ";" name_and_value ${option})
    set(${name_and_value})
  endforeach()
  FetchContent_MakeAvailable(${name})
  FetchContent_GetProperties(${name} SOURCE_DIR source_dir)
  if(NOT arg_SOURCES_ONLY)
    set_property(DIRECTORY ${source_dir} PROPERTY EXCLUDE_FROM_ALL ON)
  endif()
  set(source_dir ${source_dir} PARENT_SCOPE)
endfunction()

function(qflint_header_library target folder)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE ${folder})
endfunction()

find_package(Threads REQUIRED)

# With no version, because Eigen 5 does not answer a request for 3.4.
find_package(Eigen3 QUIET NO_MODULE)
if(NOT Eigen3_FOUND)
  qflint_fetch(eigen https://gitlab.com/libeigen/eigen.git 3.4.0 SOURCES_ONLY)
  qflint_header_library(Eigen3::Eigen ${source_dir})
elseif(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "Eigen ${Eigen3_VERSION} is older than 3.4. To fetch a newer one, pass "
                      "-DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON")
endif()

find_package(hwy 1.0.3 QUIET)
if(NOT hwy_FOUND)
  qflint_fetch(highway https://github.com/google/highway.git 1.0.3
               OPTIONS HWY_ENABLE_CONTRIB=OFF HWY_ENABLE_EXAMPLES=OFF HWY_ENABLE_INSTALL=OFF
                       HWY_ENABLE_TESTS=OFF)
  if(NOT TARGET hwy::hwy)
    add_library(hwy::hwy ALIAS hwy)
  endif()
endif()

find_package(fmt 9 QUIET)
if(NOT fmt_FOUND)
  qflint_fetch(fmt https://github.com/fmtlib/fmt.git 9.1.0)
endif()

find_package(CLI11 2.1 QUIET)
if(NOT CLI11_FOUND)
  qflint_fetch(cli11 https://github.com/CLIUtils/CLI11.git v2.1.2 SOURCES_ONLY)
  qflint_header_library(CLI11::CLI11 ${source_dir}/include)
endif()

find_package(tomlplusplus 3.3 QUIET)
if(NOT tomlplusplus_FOUND)
  qflint_fetch(tomlplusplus https://github.com/marzer/tomlplusplus.git v3.3.0 SOURCES_ONLY)
  qflint_header_library(tomlplusplus::tomlplusplus ${source_dir}/include)
endif()

find_package(nlohmann_json 3.11 QUIET)
if(NOT nlohmann_json_FOUND)
  qflint_fetch(json https://github.com/nlohmann/json.git v3.11.2 SOURCES_ONLY)
  qflint_header_library(nlohmann_json::nlohmann_json ${source_dir}/include)
endif()

find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(XXHASH_INCLUDE_DIR)
  qflint_header_library(qflint_xxhash ${XXHASH_INCLUDE_DIR})
else()
  qflint_fetch(xxhash https://github.com/Cyan4973/xxHash.git v0.8.1 SOURCES_ONLY)
  qflint_header_library(qflint_xxhash ${source_dir})
endif()

# The target qflint_<name>, for a library of headers alone: the installed one, or else that release.
function(qflint_find_headers name header repository tag)
  string(TOUPPER ${name}_INCLUDE_DIR variable)
  find_path(${variable} ${name}/${header})
  if(${variable})
    qflint_header_library(qflint_${name} ${${variable}})
  else()
    qflint_fetch(${name} ${repository} ${tag} SOURCES_ONLY)
    qflint_header_library(qflint_${name} ${source_dir}/include)
  endif()
endfunction()

qflint_find_headers(protozero pbf_writer.hpp https://github.com/mapbox/protozero.git v1.7.1)
# Clang's standard library has no std::from_chars for a double before version 20.
qflint_find_headers(fast_float fast_float.h https://github.com/fastfloat/fast_float.git v3.9.0)

find_path(UTF8PROC_INCLUDE_DIR utf8proc.h)
find_library(UTF8PROC_LIBRARY utf8proc)
if(UTF8PROC_INCLUDE_DIR AND UTF8PROC_LIBRARY)
  qflint_header_library(utf8proc ${UTF8PROC_INCLUDE_DIR})
  target_link_libraries(utf8proc INTERFACE ${UTF8PROC_LIBRARY})
else()
  qflint_fetch(utf8proc https://github.com/JuliaStrings/utf8proc.git v2.8.0 SOURCES_ONLY)
  enable_language(C)
  add_library(utf8proc STATIC EXCLUDE_FROM_ALL ${source_dir}/utf8proc.c)
  target_include_directories(utf8proc SYSTEM PUBLIC ${source_dir})
  target_compile_definitions(utf8proc PUBLIC UTF8PROC_STATIC)
endif()

find_package(GIF 5.1 QUIET)
if(NOT GIF_FOUND)
  qflint_fetch(giflib https://git.code.sf.net/p/giflib/code 5.2.1 SOURCES_ONLY)
  enable_language(C)
  set(gif_sources dgif_lib.c egif_lib.c gif_err.c gif_hash.c gifalloc.c openbsd-reallocarray.c)
  list(TRANSFORM gif_sources PREPEND ${source_dir}/)
  add_library(giflib STATIC EXCLUDE_FROM_ALL ${gif_sources})
  target_include_directories(giflib SYSTEM PUBLIC ${source_dir})
  add_library(GIF::GIF ALIAS giflib)
endif()

if(QFLINT_TESTS)
  find_package(GTest 1.12 QUIET CONFIG)
  if(NOT GTest_FOUND)
    qflint_fetch(googletest https://github.com/google/googletest.git release-1.12.1
                 OPTIONS INSTALL_GTEST=OFF)
  endif()
endif()

if(QFLINT_TESTS AND QFLINT_PROPERTY_TESTS)
  # RapidCheck has no releases, so this is a commit of December 2023.
  find_package(rapidcheck QUIET)
  if(NOT rapidcheck_FOUND)
    qflint_fetch(rapidcheck https://github.com/emil-e/rapidcheck.git
                 ff6af6fc683159deb51c543b065eba14dfcf329b)
  endif()
endif()

if(QFLINT_TESTS AND QFLINT_EMULATOR)
  find_package(Boost 1.74 QUIET CONFIG COMPONENTS context)
  if(NOT TARGET Boost::context)
    set(boost_modules assert config context core integer mp11 move pool predef smart_ptr
                      static_assert throw_exception type_traits winapi)
    list(TRANSFORM boost_modules PREPEND libs/)
    qflint_fetch(boost https://github.com/boostorg/boost.git boost-1.81.0
                 SUBMODULES tools/cmake ${boost_modules} OPTIONS BOOST_INCLUDE_LIBRARIES=context)
  endif()
endif()

if(QFLINT_BENCHMARKS)
  find_package(benchmark QUIET)
  if(NOT benchmark_FOUND)
    qflint_fetch(benchmark https://github.com/google/benchmark.git v1.7.1
                 OPTIONS BENCHMARK_ENABLE_TESTING=OFF BENCHMARK_ENABLE_INSTALL=OFF
                         BENCHMARK_ENABLE_WERROR=OFF)
  endif()
endif()
