#include "io/file.h"

#include <gtest/gtest.h>

#include "qflint/error.hpp"
#include "support/messages.h"
#include "support/temporary_folder.h"

namespace qflint::test {
namespace {

#ifdef _WIN32

TEST(FolderLock, KeepsItsFolderFromBeingMovedOrDeleted) {
  const TemporaryFolder temporary;
  const std::filesystem::path run = temporary / "run";
  create_directories(run);
  const FolderLock lock(run);
  EXPECT_THROW(rename(run, temporary / "moved"), std::filesystem::filesystem_error);
  EXPECT_THROW(remove(run), std::filesystem::filesystem_error);
  EXPECT_TRUE(lock.holds(run / "."));
  EXPECT_FALSE(lock.holds(temporary.path()));
}

#else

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

TEST(FolderLock, APinKeepsOtherChangesOutOfItToo) {
  const TemporaryFolder temporary;
  const std::filesystem::path run = temporary / "run";
  const auto fill = [&] {
    create_directories(run);
    write_file(run / "metrics", "rows");
    write_file(run / "policy", "a");
  };
  fill();
  const FolderLock lock(run);
  rename(run, temporary / "moved");
  fill();
  {
    const FolderLock::Pin pin(lock, run);
    truncate_file(run / "metrics", 3);
    remove_file(run / "policy");
    make_subfolder(run / "snapshots");
  }
  EXPECT_EQ(read_file(run / "metrics", 4), "rows");
  EXPECT_TRUE(exists(run / "policy"));
  EXPECT_FALSE(exists(run / "snapshots"));
  EXPECT_EQ(read_file(temporary / "moved/metrics", 4), "row");
  EXPECT_FALSE(exists(temporary / "moved/policy"));
  EXPECT_TRUE(exists(temporary / "moved/snapshots"));
}

TEST(FolderLock, APinnedFolderThatIsDeletedIsAFailureAndNotBadInput) {
  const TemporaryFolder temporary;
  const std::filesystem::path run = temporary / "run";
  create_directories(run);
  const FolderLock lock(run);
  const FolderLock::Pin pin(lock, run);
  remove(run);
  // An InputError would not get past `refusal`.
  EXPECT_THROW(refusal([&] { write_file(run / "policy", "a"); }), Error);
  EXPECT_THROW(refusal([&] { write_file(run / "snapshots" / "policy", "a"); }), Error);
  EXPECT_THROW(refusal([&] { make_subfolder(run / "snapshots"); }), Error);
  EXPECT_REFUSED(write_file(temporary / "absent/policy", "a"), "cannot write");
  EXPECT_FALSE(exists(run));
}

#endif

}  // namespace
}  // namespace qflint::test
