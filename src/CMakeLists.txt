qflint_layer(core PUBLIC fmt::fmt)
target_include_directories(qflint_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
qflint_layer(envs PUBLIC qflint_device)

# Apart from the rest of io, so that only a program that records needs giflib.
add_library(qflint_gif STATIC io/gif.cpp)
qflint_expose(qflint_gif src/io)
target_link_libraries(qflint_gif PUBLIC qflint_core PRIVATE GIF::GIF)
