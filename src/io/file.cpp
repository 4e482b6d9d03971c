#include "io/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "core/require.h"
#include "core/text.h"

namespace qflint {
namespace {

/// A folder need not be readable to be written in.
#ifdef O_PATH
constexpr int search_only = O_PATH;
#else
constexpr int search_only = O_RDONLY;
#endif

thread_local const FolderLock::Pin* current_pin = nullptr;

std::string last_error() { return std::generic_category().message(errno); }

void write_all(int descriptor, std::string_view bytes, const std::filesystem::path& path) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail("cannot write {}: {}", path.string(), last_error());
    if (written > 0) bytes.remove_prefix(written);
  }
}

int open_file(const std::filesystem::path& path, int flags) {
  const auto [folder, name] = FolderLock::Pin::place_of(path);
  return openat(folder, name.c_str(), flags | O_CLOEXEC, 0666);
}

/// The path is at fault, unless the disk is full or the path was sound when its folder was pinned.
[[noreturn]] void cannot_create(const std::filesystem::path& path) {
  const bool full = errno == ENOSPC;
  const std::string message = fmt::format("cannot write {}: {}", path.native(), last_error());
  if (full || FolderLock::Pin::place_of(path).folder != AT_FDCWD) fail("{}", message);
  refuse("{}", message);
}

}  // namespace

Descriptor::Descriptor(const std::filesystem::path& path, int flags)
    : number(open_file(path, flags)) {}

Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

// Without O_NONBLOCK, opening a pipe would wait for its writer.
InputFile::InputFile(const std::filesystem::path& path) : file_(path, O_RDONLY | O_NONBLOCK) {
  struct stat status = {};
  if (file_.number < 0 || fstat(file_.number, &status) != 0) refuse("{}", last_error());
  require(S_ISREG(status.st_mode), "it is not an ordinary file");
  size_ = status.st_size;
}

void InputFile::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pread(file_.number, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) refuse("{}", last_error());
    require(count > 0, "it is cut short");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

std::string InputFile::read(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  read_at(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

FolderLock::FolderLock(const std::filesystem::path& folder)
    : folder_(folder, O_RDONLY | O_DIRECTORY) {
  if (folder_.number < 0) refuse("cannot open the folder {}: {}", folder.string(), last_error());
  // Any other error means that the file system has no locks, and there the run goes unguarded.
  if (flock(folder_.number, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    refuse("{} is in use by another run", folder.string());
  }
}

// Closing would not be enough while a forked child shares the descriptor. For the same reason, such
// a child must leave the lock alone.
FolderLock::~FolderLock() {
  if (!process_.is_forked()) flock(folder_.number, LOCK_UN);
}

bool FolderLock::holds(const std::filesystem::path& folder) const {
  struct stat held = {};
  struct stat named = {};
  return fstat(folder_.number, &held) == 0 && stat(folder.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

FolderLock::Pin::Pin(const FolderLock& lock, const std::filesystem::path& name)
    : folder_(lock.folder_.number), name_(name), outer_(std::exchange(current_pin, this)) {}

FolderLock::Pin::~Pin() { current_pin = outer_; }

FolderLock::Pin::Place FolderLock::Pin::place_of(const std::filesystem::path& path) {
  const std::filesystem::path within =
      current_pin != nullptr ? path.lexically_relative(current_pin->name_) : "";
  if (within.empty() || *within.begin() == "..") return {AT_FDCWD, path};
  return {current_pin->folder_, within};
}

std::uint64_t largest_file_allowed() {
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

std::string read_file(const std::filesystem::path& path, std::size_t limit) {
  const Descriptor file(path, O_RDONLY);
  if (file.number < 0) refuse("cannot open {}: {}", path.string(), last_error());
  const auto refuse_above_limit = [&](std::uintmax_t size) {
    if (size <= limit) return;
    refuse("{} is larger than the limit of {}", path.string(),
           format_bytes(static_cast<double>(limit)));
  };

  std::string bytes;
  std::error_code no_size;  // As for a pipe, which is measured as it is read.
  if (const std::uintmax_t size = std::filesystem::file_size(path, no_size); !no_size) {
    refuse_above_limit(size);
    bytes.reserve(size);
  }
  std::array<char, 16384> block{};
  while (const ssize_t count = read(file.number, block.data(), block.size())) {
    if (count < 0 && errno != EINTR) refuse("cannot read {}: {}", path.string(), last_error());
    if (count > 0) bytes.append(block.data(), count);
    refuse_above_limit(bytes.size());
  }
  return bytes;
}

AtomicFile::AtomicFile(std::filesystem::path path)
    : path_(std::move(path)),
      folder_(path_.has_parent_path() ? path_.parent_path() : ".", search_only | O_DIRECTORY) {
  if (folder_.number < 0) cannot_create(path_);
  // Renaming would fail on a folder only at the end, and would replace a device or a pipe.
  std::error_code absent;
  const std::filesystem::file_status status = std::filesystem::status(path_, absent);
  require(path_.has_filename() && (!exists(status) || is_regular_file(status)),
          "cannot write '{}': it is not the name of an ordinary file", path_.string());
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    draft_ = fmt::format("{}.{}.partial", path_.filename().string(), attempt);
    descriptor_ =
        openat(folder_.number, draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno != EEXIST) cannot_create(path_);
  }
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (!draft_.empty()) unlinkat(folder_.number, draft_.c_str(), 0);
}

void AtomicFile::write(std::string_view bytes) { write_all(descriptor_, bytes, path_); }

void AtomicFile::seek(std::uint64_t offset) {
  if (lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) {
    fail("cannot write {}: {}", path_.string(), last_error());
  }
}

std::optional<std::filesystem::path> AtomicFile::destination_of(const std::filesystem::path& path) {
  const std::string attempt = path.stem().extension().string();
  const bool numbered =
      attempt.size() > 1 && attempt.find_first_not_of(".0123456789") == std::string::npos;
  if (path.extension() != ".partial" || !numbered) return {};
  return path.parent_path() / path.stem().stem();
}

void AtomicFile::commit() {
  if (fsync(descriptor_) != 0 ||
      renameat(folder_.number, draft_.c_str(), folder_.number, path_.filename().c_str()) != 0) {
    fail("cannot write {}: {}", path_.string(), last_error());
  }
  draft_.clear();
  // The new name lasts through a power cut only once its folder is on the disk too.
  const int readable = openat(folder_.number, ".", O_RDONLY | O_CLOEXEC);
  if (readable < 0) return;
  fsync(readable);
  close(readable);
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void append_file(const std::filesystem::path& path, std::string_view bytes) {
  const Descriptor file(path, O_WRONLY | O_CREAT | O_APPEND);
  if (file.number < 0) fail("cannot write {}: {}", path.string(), last_error());
  write_all(file.number, bytes, path);
}

void truncate_file(const std::filesystem::path& path, std::size_t size) {
  const Descriptor file(path, O_WRONLY);
  if (file.number < 0 || ftruncate(file.number, static_cast<off_t>(size)) != 0) {
    fail("cannot write {}: {}", path.string(), last_error());
  }
}

void remove_file(const std::filesystem::path& path) {
  const auto [folder, name] = FolderLock::Pin::place_of(path);
  unlinkat(folder, name.c_str(), 0);
}

void make_subfolder(const std::filesystem::path& path) {
  const auto [folder, name] = FolderLock::Pin::place_of(path);
  if (mkdirat(folder, name.c_str(), 0777) != 0 && errno != EEXIST) cannot_create(path);
}

void sync_file(const std::filesystem::path& path) {
  const Descriptor file(path, O_WRONLY | O_CREAT);
  if (file.number < 0 || fsync(file.number) != 0) {
    fail("cannot write {}: {}", path.string(), last_error());
  }
}

}  // namespace qflint
