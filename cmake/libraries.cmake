# The libraries that programs link. Each is made of the layers' own object files, so that no source is
# compiled twice, and shows the public headers and none of the layers' own.

# Follows the links of the given targets. Sets `objects` to the object files of all that is built
# here, fetched libraries included, and `libraries` to what the linker needs besides.
function(qflint_gather objects libraries)
  set(queue ${ARGN})
  set(seen "")
  set(built "")
  set(needed "")
  while(queue)
    list(POP_FRONT queue item)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" item "${item}")
    if(item IN_LIST seen OR item MATCHES "^(\\$<|::@)")
      continue()
    endif()
    list(APPEND seen ${item})
    if(NOT TARGET ${item})
      list(APPEND needed ${item})
      continue()
    endif()

    get_property(type TARGET ${item} PROPERTY TYPE)
    get_property(imported TARGET ${item} PROPERTY IMPORTED)
    if(imported AND NOT type STREQUAL "INTERFACE_LIBRARY")
      get_property(file TARGET ${item} PROPERTY LOCATION)
      list(APPEND needed ${file})
    elseif(type MATCHES "STATIC|OBJECT")
      list(APPEND built $<TARGET_OBJECTS:${item}>)
    elseif(type STREQUAL "SHARED_LIBRARY")  # One that an enclosing project builds.
      list(APPEND needed ${item})
    endif()
    get_property(links TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
    list(APPEND queue ${links})
  endwhile()

  # A library in one of the linker's own folders is named, so that an installed copy holds no path.
  set(names "")
  foreach(library IN LISTS needed)
    cmake_path(GET library PARENT_PATH folder)
    if(folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES AND library MATCHES "/lib([^/]+)\\.(so|a)[.0-9]*$")
      set(library -l${CMAKE_MATCH_1})
    endif()
    list(APPEND names ${library})
  endforeach()
  set(${objects} ${built} PARENT_SCOPE)
  set(${libraries} ${names} PARENT_SCOPE)
endfunction()

# What a C compiler leaves out when it links C++: stdc++ and m, with GCC.
set(qflint_cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER qflint_cxx_runtime INCLUDE REGEX "^((std)?c\\+\\+|m)$")
list(REMOVE_DUPLICATES qflint_cxx_runtime)

# lib<file>.a as qflint::<name>_static and lib<file>.so as qflint::<name>_shared, from the given
# layers. qflint::<name> is the one that BUILD_SHARED_LIBS chooses.
function(qflint_public_library name file)
  qflint_gather(objects libraries ${ARGN})
  foreach(kind static shared)
    set(target ${file}_${kind})
    string(TOUPPER ${kind} type)
    add_library(${target} ${type} ${objects})
    add_library(qflint::${name}_${kind} ALIAS ${target})
    set_target_properties(${target} PROPERTIES
      OUTPUT_NAME ${file} EXPORT_NAME ${name}_${kind} LINKER_LANGUAGE CXX
      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
    target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    # The condition spares a project in C alone, which CMake would ask for a C++ compiler.
    target_compile_features(${target} INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
    target_link_libraries(${target} PRIVATE ${libraries})
  endforeach()
  foreach(library IN LISTS qflint_cxx_runtime)
    target_link_libraries(${file}_static INTERFACE $<$<LINK_LANGUAGE:C>:${library}>)
  endforeach()

  if(MSVC)  # Its name would be that of the DLL's import library.
    set_property(TARGET ${file}_static PROPERTY OUTPUT_NAME ${file}_static)
  endif()

  # Settings are plain structs, so a minor version that adds one changes the binary interface.
  set_target_properties(${file}_shared PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
    target_link_options(${file}_shared PRIVATE LINKER:--gc-sections LINKER:--version-script=${script})
    set_property(TARGET ${file}_shared PROPERTY LINK_DEPENDS ${script})
    if(NOT QFLINT_SANITIZE)  # A sanitizer's runtime may be left to the program.
      target_link_options(${file}_shared PRIVATE LINKER:--no-undefined)
    endif()
  endif()

  if(BUILD_SHARED_LIBS)
    add_library(qflint::${name} ALIAS ${file}_shared)
  else()
    add_library(qflint::${name} ALIAS ${file}_static)
  endif()
endfunction()

qflint_public_library(policy qflint_policy qflint_policy)
qflint_public_library(qflint qflint qflint_c_api qflint_export qflint_cuda)
