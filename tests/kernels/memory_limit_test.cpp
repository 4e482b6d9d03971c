#include <gtest/gtest.h>

#include <limits>
#include <map>

#include "io/file.h"
#include "kernels/host.h"
#include "support/temporary_folder.h"

namespace qflint::test {
namespace {

/// `files` are under /sys/fs/cgroup.
std::size_t limit_with(const std::string& groups, std::map<std::string, std::string> files) {
  const TemporaryFolder root;
  files["../../../proc/self/cgroup"] = groups;
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = (root / "sys/fs/cgroup" / name).lexically_normal();
    create_directories(path.parent_path());
    write_file(path, text);
  }
  return kernels::control_group_memory_limit((root / "").string());
}

TEST(MemoryLimit, IsTheLeastFromTheProcesssOwnGroupUp) {
  EXPECT_EQ(limit_with("0::/slurm/job:7/step\n", {{"slurm/memory.max", "9000\n"},
                                                  {"slurm/job:7/memory.max", "4000\n"},
                                                  {"slurm/job:7/step/memory.max", "max\n"},
                                                  {"slurm/other/memory.max", "1\n"}}),
            4000);
}

TEST(MemoryLimit, IsFoundInVersionOneAndInAContainer) {
  EXPECT_EQ(limit_with("5:cpu:/a\n4:memory:/b\n", {{"memory/a/memory.limit_in_bytes", "1\n"},
                                                   {"memory/b/memory.limit_in_bytes", "700\n"}}),
            700);
  EXPECT_EQ(limit_with("0::/as/the/host/sees/it\n", {{"memory.max", "300\n"}}), 300);
  EXPECT_EQ(limit_with("0::/\n", {}), std::numeric_limits<std::size_t>::max());
}

}  // namespace
}  // namespace qflint::test
