#include "io/file.h"

#include <gtest/gtest.h>

#include "support/temporary_folder.h"

namespace qflint::test {
namespace {

TEST(FolderLock, APinKeepsWritesOutOfAFolderThatHasTakenTheName) {
  const TemporaryFolder temporary;
  const std::filesystem::path run = temporary / "run";
  create_directories(run / "snapshots");
  const FolderLock lock(run);
  {
    const FolderLock::Pin pin(lock, run);
    rename(run, temporary / "moved");
    create_directories(run);
    write_file(run / "policy", "a");
    write_file(run / "snapshots" / "policy", "b");
    append_file(run / "metrics", "c");
    write_file(temporary / "running", "d");
  }
  EXPECT_TRUE(is_empty(run));
  std::string found;
  for (const char* name : {"moved/policy", "moved/snapshots/policy", "moved/metrics", "running"}) {
    found += read_file(temporary / name, 1);
  }
  EXPECT_EQ(found, "abcd");
}

}  // namespace
}  // namespace qflint::test
