qflint_layer(core PUBLIC fmt::fmt)
target_include_directories(qflint_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
qflint_layer(envs PUBLIC qflint_device)
