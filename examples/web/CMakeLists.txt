# The page, in the build's folder `site`. tools/web builds and serves it.
set(site ${PROJECT_BINARY_DIR}/site)

# All of the two C interfaces is exported, except for the background learner: there are no threads.
set(exports _malloc _free)
foreach(header policy.h agent.h)
  file(READ ${PROJECT_SOURCE_DIR}/include/qflint/${header} text)
  string(REGEX MATCHALL "QFLINT_API [^(]*" declarations "${text}")
  list(TRANSFORM declarations REPLACE "^.*[ *]" "_")
  list(APPEND exports ${declarations})
endforeach()
list(FILTER exports EXCLUDE REGEX "background|queue")
list(JOIN exports "," exports)

add_executable(qflint_web layouts.cpp)
target_link_libraries(qflint_web PRIVATE qflint_c_api qflint_cuda)
set_target_properties(qflint_web PROPERTIES OUTPUT_NAME engine SUFFIX .js RUNTIME_OUTPUT_DIRECTORY ${site})
target_link_options(qflint_web PRIVATE
  -Oz -Wno-version-check --no-entry -sEXPORT_ES6 -sENVIRONMENT=web,worker -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=1MB
  -sEXPORTED_FUNCTIONS=${exports} -sEXPORTED_RUNTIME_METHODS=FS,HEAPU8,UTF8ToString,stringToNewUTF8)

# The page is kept under 2 MB, so only the kernels are compiled for speed.
foreach(layer core io toml nn policy replay agents envs train c_api)
  target_compile_options(qflint_${layer} PRIVATE -Oz)
endforeach()
target_compile_options(fmt PRIVATE -Oz -w)

foreach(file index.html curve.js page.js qflint.js stage.js tasks.js worker.js)
  configure_file(${file} ${site}/${file} COPYONLY)
endforeach()
