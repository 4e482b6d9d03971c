#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "os/files.h"
#include "os/machine.h"

namespace qflint {

/// A file that is read a piece at a time. Its errors are InputErrors that leave its name out.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  void read_at(std::uint64_t offset, std::span<std::byte> bytes) const;
  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t size) const;

 private:
  os::File file_;
  std::uint64_t size_ = 0;
};

/// Keeps other writers out of a folder. The OS releases the lock if the process is killed.
class FolderLock {
 public:
  /// Refuses a folder that is locked.
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  /// Whether a path still leads to the folder that was locked.
  [[nodiscard]] bool holds(const std::filesystem::path& folder) const;

  /// While a Pin exists, paths under `name` that its thread opens, creates or removes resolve to
  /// the locked folder, even if `name` has come to refer to another folder since `holds` was
  /// called.
  class Pin {
   public:
    Pin(const FolderLock& lock, const std::filesystem::path& name);
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin();

    /// A path relative to the pinned folder if it is under that, or else to the working directory.
    struct Place {
      const os::Folder& folder;
      std::filesystem::path name;
    };
    static Place place_of(const std::filesystem::path& path);

   private:
    const os::Folder& folder_;
    std::filesystem::path name_;
    const Pin* outer_;
  };

 private:
  os::Folder folder_;
  os::Process process_;
};

/// Reads a whole file. One that is missing, unreadable or larger than `limit` is an InputError.
std::string read_file(const std::filesystem::path& path, std::size_t limit);

/// A file that appears whole or not at all. It is written as a temporary file beside its
/// destination and renamed by `commit`, so that neither a crash nor a full disk can damage what was
/// there. It stays in the folder where it began, even if that folder is renamed or replaced.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void seek(std::uint64_t offset);
  void commit();

  /// If `path` is named like the temporary file that a killed writer leaves, its destination.
  static std::optional<std::filesystem::path> destination_of(const std::filesystem::path& path);

 private:
  std::filesystem::path path_;
  os::Folder folder_;
  std::filesystem::path draft_;
  std::optional<os::File> file_;
};

void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Adds to the end of a file, making it if need be.
void append_file(const std::filesystem::path& path, std::string_view bytes);

/// On Windows, a program such as a spreadsheet can lock writers out of a file that it reads.
/// Holding the returned handle prevents that. On other systems the result is null.
std::unique_ptr<os::File> keep_writable(const std::filesystem::path& path);

/// Keeps only the first `size` bytes.
void truncate_file(const std::filesystem::path& path, std::size_t size);

/// Does nothing if the file is gone already.
void remove_file(const std::filesystem::path& path);

/// Makes a folder inside one that exists, unless it is there already.
void make_subfolder(const std::filesystem::path& path);

/// Waits until what has been written to a file is on the disk.
void sync_file(const std::filesystem::path& path);

}  // namespace qflint
