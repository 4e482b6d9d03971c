# Compiler options, and the function that makes includes point one way.

if(MSVC)
  set(options /utf-8 /bigobj /permissive- /Zc:__cplusplus)
else()
  set(options -Wall -Wextra -Wshadow -fno-math-errno -ffunction-sections -fdata-sections
              $<$<BOOL:${QFLINT_WERROR}>:-Werror>)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(APPEND options -fno-semantic-interposition)
elseif(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC cannot align Windows' stack to more than 16 bytes, and yet spills AVX vectors as if it had.
  # It also counts on the registers that its own copy of an inline function spares, though the linker
  # may choose another copy.
  list(APPEND options -Wa,-muse-unaligned-vector-move -fno-ipa-ra -Wa,-mbig-obj)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${options}>")
# A shared library exports only what is marked QFLINT_API, and keeps only what that reaches.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(WIN32)
  add_compile_definitions(QFLINT_BUILDING)
endif()
if(QFLINT_SANITIZE)
  add_compile_options(-fsanitize=${QFLINT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${QFLINT_SANITIZE})
endif()

# Lets `target`, and whatever links it, include the headers of `folder` as "<its name>/...". Each
# folder is reached through a link of its own, so a layer cannot include one that it does not link.
function(qflint_expose target folder)
  cmake_path(GET folder FILENAME name)
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  if(CMAKE_HOST_WIN32)  # A link needs a privilege there, so the rule goes unenforced.
    get_filename_component(root ${PROJECT_SOURCE_DIR}/${folder} DIRECTORY)
  else()
    file(MAKE_DIRECTORY ${root})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${name} SYMBOLIC)
  endif()
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${root}>)
endfunction()

# Compiles a target's sources a few at a time, since most of a short file's cost is the standard
# headers. -DCMAKE_UNITY_BUILD=OFF compiles each by itself.
function(qflint_compile_together target)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 64)
  endif()
endfunction()

# Gives some of a target's sources their own optimisation level in a release build. CMake would then
# compile each of them alone, so this joins them into one unit itself.
function(qflint_optimise target level)
  if(QFLINT_SANITIZE)
    return()
  endif()
  if(EMSCRIPTEN AND level STREQUAL "-Os")  # The web page has a limit on its size.
    set(level -Oz)
  endif()
  set(sources ${ARGN})
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_source_files_properties(${sources} PROPERTIES HEADER_FILE_ONLY ON)
    list(TRANSFORM sources REPLACE ".+" "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\0\"\n")
    list(JOIN sources "" includes)
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/${target}${level}.cpp)
    file(GENERATE OUTPUT ${sources} CONTENT "${includes}")
    target_sources(${target} PRIVATE ${sources})
  endif()
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:${level}>
                              SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# The static library qflint_<name>, from the sources in src/<name>.
function(qflint_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE;EXCEPT")
  file(GLOB sources RELATIVE ${PROJECT_SOURCE_DIR}/src CONFIGURE_DEPENDS
       ${name}/*.cpp ${name}/layers/*.cpp)
  list(REMOVE_ITEM sources ${arg_EXCEPT} "")
  add_library(qflint_${name} STATIC ${sources})
  qflint_expose(qflint_${name} src/${name})
  qflint_compile_together(qflint_${name})
  target_link_libraries(qflint_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
