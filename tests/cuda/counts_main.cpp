// Prints a line of JSON for each workload, for tools/cuda-report. Given a workload and any --set
// assignments, it lists that one's launches instead.
#include <fmt/format.h>

#include <exception>
#include <regex>

#include "workload_counts.h"

namespace qflint::test {
namespace {

void print_summary(const std::string& name, const WorkloadCounts& counts) {
  std::vector<std::int64_t> blocks;
  blocks.reserve(counts.launches.size());
  for (const simt::Launch& launch : counts.launches) blocks.push_back(launch.blocks);
  fmt::print(R"({{"name": "{}", "nodes": {}, "chain": {}, "blocks": [{}], )", name, counts.nodes,
             counts.chain, fmt::join(blocks, ", "));
  fmt::print(R"("conflicts": {}, "sectors": {}}})"
             "\n",
             counts.conflicts(), counts.sectors());
}

void print_launches(const WorkloadCounts& counts) {
  const std::regex noise(R"(.*Parameters = \{|\}; cudaError.*|[\w{}]+::|Matmul(List)?<)");
  fmt::print("blocks    shared conflicts   sectors    needed  parameters\n");
  for (const auto& [parameters, blocks, traffic] : counts.launches) {
    fmt::print("{:6}{:10.0f}{:10.0f}{:10.0f}{:10.0f}  {:.70}\n", blocks, traffic.shared_requests,
               traffic.bank_conflicts, traffic.sectors_read, traffic.sectors_needed,
               std::regex_replace(parameters, noise, ""));
  }
}

}  // namespace
}  // namespace qflint::test

int main(int argc, char** argv) try {
  using namespace qflint::test;
  if (argc > 1) {
    print_launches(count_workload(argv[1], {argv + 2, argv + argc}));
    return 0;
  }
  for (const char* name :
       {"mlp", "her", "nature", "dueling", "text", "maddpg", "sac", "sac256", "dqn-run"}) {
    print_summary(name, count_workload(name));
  }
  print_summary("nature, bf16", count_workload("nature", {"precision=bf16"}));
  print_summary("sac, 512-512",
                count_workload("sac256", {"actor.hidden=[512,512]", "critic.hidden=[512,512]"}));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "qflint_cuda_counts: %s\n", error.what());
  return 1;
}
