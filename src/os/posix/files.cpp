#include "os/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace qflint::os {
namespace {

/// A folder need not be readable to be written in.
#ifdef O_PATH
constexpr int search_only = O_PATH;
#else
constexpr int search_only = O_RDONLY;
#endif

int descriptor_of(std::intptr_t folder) {
  return folder >= 0 ? static_cast<int>(folder) : AT_FDCWD;
}

int open_in(std::intptr_t folder, const std::filesystem::path& name, int flags) {
  return openat(descriptor_of(folder), name.c_str(), flags | O_CLOEXEC, 0666);
}

int flags_for(File::Mode mode) {
  switch (mode) {
    case File::Mode::read: break;
    case File::Mode::read_at_once: return O_RDONLY | O_NONBLOCK;
    case File::Mode::create: return O_WRONLY | O_CREAT | O_EXCL;
    case File::Mode::append: return O_WRONLY | O_CREAT | O_APPEND;
    case File::Mode::change: return O_WRONLY;
  }
  return O_RDONLY;
}

template <class Call>
std::ptrdiff_t despite_signals(const Call& call) {
  std::ptrdiff_t count = call();
  while (count < 0 && errno == EINTR) count = call();
  return count;
}

}  // namespace

Folder::Folder(const Folder& base, const std::filesystem::path& name, Use use)
    : handle_(
          open_in(base.handle_, name, O_DIRECTORY | (use == Use::lock ? O_RDONLY : search_only))) {}

Folder::~Folder() {
  if (is_open()) close(descriptor_of(handle_));
}

bool Folder::is_at(const std::filesystem::path& path) const {
  struct stat held = {};
  struct stat named = {};
  return fstat(descriptor_of(handle_), &held) == 0 && stat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

// Any other error means that the file system has no locks, and there the folder goes unguarded.
bool Folder::try_lock() {  // NOLINT(readability-make-member-function-const): Windows keeps one.
  return flock(descriptor_of(handle_), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

// NOLINTNEXTLINE(readability-make-member-function-const)
void Folder::unlock() { flock(descriptor_of(handle_), LOCK_UN); }

bool Folder::rename(const std::filesystem::path& from, const std::filesystem::path& to) const {
  const int folder = descriptor_of(handle_);
  if (renameat(folder, from.c_str(), folder, to.c_str()) != 0) return false;
  // The rename is durable only once the folder is synced to the disk too.
  if (const int readable = open_in(handle_, ".", O_RDONLY); readable >= 0) {
    fsync(readable);
    close(readable);
  }
  return true;
}

void Folder::remove_file(const std::filesystem::path& name) const {
  unlinkat(descriptor_of(handle_), name.c_str(), 0);
}

bool Folder::make_folder(const std::filesystem::path& name) const {
  return mkdirat(descriptor_of(handle_), name.c_str(), 0777) == 0;
}

File::File(const Folder& folder, const std::filesystem::path& name, Mode mode)
    : descriptor_(open_in(folder.handle_, name, flags_for(mode))) {}

File::~File() {
  if (is_open()) close(descriptor_);
}

std::optional<std::uint64_t> File::size() const {
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return status.st_size;
}

std::ptrdiff_t File::read(std::span<std::byte> bytes) const {
  return despite_signals([&] { return ::read(descriptor_, bytes.data(), bytes.size()); });
}

std::ptrdiff_t File::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  return despite_signals(
      [&] { return pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
}

std::ptrdiff_t File::write(std::string_view bytes) const {
  return despite_signals([&] { return ::write(descriptor_, bytes.data(), bytes.size()); });
}

bool File::seek(std::uint64_t offset) const {
  return lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) >= 0;
}

bool File::truncate(std::uint64_t size) const {
  return ftruncate(descriptor_, static_cast<off_t>(size)) == 0;
}

bool File::sync() const { return fsync(descriptor_) == 0; }

std::uint64_t largest_file_allowed() {
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

}  // namespace qflint::os
