add_executable(qflint_kernel_bench main.cpp networks.cpp learning.cpp actor_critic.cpp replay.cpp text.cpp)
target_link_libraries(qflint_kernel_bench PRIVATE qflint_kernels qflint_cuda benchmark::benchmark)
