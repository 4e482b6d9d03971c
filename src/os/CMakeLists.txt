# All that differs between operating systems. WebAssembly and macOS count as POSIX.
if(WIN32)
  set(system windows)
else()
  set(system posix)
endif()

add_library(qflint_os STATIC ${system}/files.cpp ${system}/machine.cpp ${system}/shared_library.cpp)
qflint_expose(qflint_os src/os)
target_link_libraries(qflint_os PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(qflint_os PRIVATE $<$<CONFIG:Release>:-Os>)

add_library(qflint_console STATIC ${system}/console.cpp)
qflint_expose(qflint_console src/os)

# What a program links to have its arguments and its paths in UTF-8.
if(MINGW)
  add_library(qflint_manifest OBJECT windows/program.rc)
else()
  add_library(qflint_manifest INTERFACE)
  target_sources(qflint_manifest INTERFACE $<$<BOOL:${MSVC}>:${CMAKE_CURRENT_SOURCE_DIR}/windows/program.manifest>)
endif()
if(WIN32)
  target_compile_definitions(qflint_os PRIVATE NOMINMAX WIN32_LEAN_AND_MEAN)
  target_compile_definitions(qflint_console PRIVATE NOMINMAX WIN32_LEAN_AND_MEAN)
endif()
