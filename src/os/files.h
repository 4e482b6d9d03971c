// Thin wrappers of the operating system's files and folders. Nothing here throws: a call that fails
// says so in its result, and leaves the cause in errno.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

namespace qflint::os {

/// An open folder. Names are resolved within this very folder, whatever happens to its path. POSIX
/// resolves them by its descriptor, and Windows lets nobody move or delete it while it is open.
class Folder {
 public:
  enum class Use { search, lock };

  /// Stands for the working directory, wherever that is.
  Folder() = default;
  Folder(const Folder& base, const std::filesystem::path& name, Use use);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  [[nodiscard]] bool is_open() const { return handle_ >= 0; }
  [[nodiscard]] bool is_at(const std::filesystem::path& path) const;

  /// False if the lock is held already. The OS releases it if its process is killed.
  [[nodiscard]] bool try_lock();
  void unlock();

  /// Renames a file, replacing any file called `to`. It is atomic, and survives a power cut.
  [[nodiscard]] bool rename(const std::filesystem::path& from,
                            const std::filesystem::path& to) const;
  void remove_file(const std::filesystem::path& name) const;
  [[nodiscard]] bool make_folder(const std::filesystem::path& name) const;

 private:
  friend class File;

  std::intptr_t handle_ = -1;
#ifdef _WIN32
  std::filesystem::path path_;
  void* lock_ = nullptr;
#endif
};

class File {
 public:
  enum class Mode {
    read,
    read_at_once,  ///< Non-blocking: it does not wait for a pipe's writer.
    create,        ///< It fails if the name is taken.
    append,        ///< It makes the file if need be.
    change,
  };

#ifdef _WIN32
  static constexpr bool readers_can_bar_writers = true;
#else
  static constexpr bool readers_can_bar_writers = false;
#endif

  File(const Folder& folder, const std::filesystem::path& name, Mode mode);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }

  /// The size in bytes, or nullopt for a pipe, a device or a folder.
  [[nodiscard]] std::optional<std::uint64_t> size() const;

  /// `read`, `read_at` and `write` return how many bytes they transferred, or -1.
  [[nodiscard]] std::ptrdiff_t read(std::span<std::byte> bytes) const;
  [[nodiscard]] std::ptrdiff_t read_at(std::uint64_t offset, std::span<std::byte> bytes) const;
  [[nodiscard]] std::ptrdiff_t write(std::string_view bytes) const;

  [[nodiscard]] bool seek(std::uint64_t offset) const;
  [[nodiscard]] bool truncate(std::uint64_t size) const;
  /// Waits until what has been written is on the disk.
  [[nodiscard]] bool sync() const;

 private:
  int descriptor_ = -1;
};

/// The limit that `ulimit -f` sets, in bytes.
std::uint64_t largest_file_allowed();

}  // namespace qflint::os
