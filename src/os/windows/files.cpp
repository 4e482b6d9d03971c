// Files are opened by Windows' own calls, which let others rename and delete them. They are then
// used through the C runtime, which sets errno.
#include "os/files.h"

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <string>

namespace qflint::os {
namespace {

/// The C runtime counts the bytes of one call in an int.
constexpr std::size_t most_at_once = 1 << 30;

/// Puts the cause of the latest failure into errno, and gives false.
bool failed() {
  switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH: errno = ENOENT; break;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: errno = EEXIST; break;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: errno = ENOSPC; break;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT: errno = EACCES; break;
    case ERROR_SHARING_VIOLATION: errno = EBUSY; break;
    case ERROR_INVALID_NAME: errno = EINVAL; break;
    case ERROR_FILENAME_EXCED_RANGE: errno = ENAMETOOLONG; break;
    default: errno = EIO;
  }
  return false;
}

HANDLE open_folder(const std::filesystem::path& path, DWORD access, DWORD sharing) {
  return CreateFileW(path.c_str(), access, sharing, nullptr, OPEN_EXISTING,
                     FILE_FLAG_BACKUP_SEMANTICS, nullptr);
}

/// An identifier that is the same for every path to one folder. Empty for anything but a folder.
std::string identity_of(HANDLE folder) {
  BY_HANDLE_FILE_INFORMATION facts = {};
  GetFileInformationByHandle(folder, &facts);
  if ((facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) == 0) return {};
  return std::to_string(facts.dwVolumeSerialNumber) + "-" + std::to_string(facts.nFileIndexHigh) +
         "-" + std::to_string(facts.nFileIndexLow);
}

HANDLE as_handle(std::intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }

}  // namespace

// Without FILE_SHARE_DELETE, the folder keeps its path while it is open.
Folder::Folder(const Folder& base, const std::filesystem::path& name, Use /*use*/) {
  std::error_code no_name;
  path_ = std::filesystem::absolute(base.path_ / name, no_name);
  const HANDLE folder = open_folder(path_, FILE_TRAVERSE, FILE_SHARE_READ | FILE_SHARE_WRITE);
  if (folder == INVALID_HANDLE_VALUE) {
    failed();
  } else if (identity_of(folder).empty()) {
    CloseHandle(folder);
    errno = ENOTDIR;
  } else {
    handle_ = reinterpret_cast<std::intptr_t>(folder);
  }
}

Folder::~Folder() {
  unlock();
  if (is_open()) CloseHandle(as_handle(handle_));
}

bool Folder::is_at(const std::filesystem::path& path) const {
  const HANDLE named = open_folder(path, 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE);
  if (named == INVALID_HANDLE_VALUE) return false;
  const bool same = identity_of(named) == identity_of(as_handle(handle_));
  CloseHandle(named);
  return same;
}

// Windows cannot lock a folder, so the lock is a named event. That lasts as long as its handle.
bool Folder::try_lock() {
  const std::string name = "Global\\qflint-folder-" + identity_of(as_handle(handle_));
  SetLastError(ERROR_SUCCESS);
  lock_ = CreateEventA(nullptr, FALSE, FALSE, name.c_str());
  const DWORD outcome = GetLastError();
  if (outcome != ERROR_ALREADY_EXISTS && outcome != ERROR_ACCESS_DENIED) return true;
  unlock();
  return false;
}

void Folder::unlock() {
  if (lock_ != nullptr) CloseHandle(lock_);
  lock_ = nullptr;
}

// A file cannot be replaced while a reader or a virus scanner has it open, so this waits a little.
bool Folder::rename(const std::filesystem::path& from, const std::filesystem::path& to) const {
  constexpr int attempts = 100;
  constexpr DWORD milliseconds_between = 50;
  for (int attempt = 1;; ++attempt) {
    if (MoveFileExW((path_ / from).c_str(), (path_ / to).c_str(),
                    MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) != 0) {
      return true;
    }
    failed();
    if (attempt == attempts || (errno != EACCES && errno != EBUSY)) return false;
    Sleep(milliseconds_between);
  }
}

void Folder::remove_file(const std::filesystem::path& name) const {
  DeleteFileW((path_ / name).c_str());
}

bool Folder::make_folder(const std::filesystem::path& name) const {
  return CreateDirectoryW((path_ / name).c_str(), nullptr) != 0 || failed();
}

File::File(const Folder& folder, const std::filesystem::path& name, Mode mode) {
  const bool reads = mode == Mode::read || mode == Mode::read_at_once;
  const DWORD creation = mode == Mode::create   ? CREATE_NEW
                         : mode == Mode::append ? OPEN_ALWAYS
                                                : OPEN_EXISTING;
  // A folder opens for reading too, as in POSIX, so that it can be told from a forbidden file.
  const HANDLE file =
      CreateFileW((folder.path_ / name).c_str(), reads ? GENERIC_READ : GENERIC_WRITE,
                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr, creation,
                  reads ? FILE_FLAG_BACKUP_SEMANTICS : FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) {
    failed();
    return;
  }
  descriptor_ = _open_osfhandle(reinterpret_cast<std::intptr_t>(file),
                                _O_BINARY | _O_NOINHERIT | (mode == Mode::append ? _O_APPEND : 0));
  if (!is_open()) CloseHandle(file);
}

File::~File() {
  if (is_open()) _close(descriptor_);
}

std::optional<std::uint64_t> File::size() const {
  const HANDLE file = as_handle(_get_osfhandle(descriptor_));
  if (GetFileType(file) != FILE_TYPE_DISK || !identity_of(file).empty()) return {};
  return _filelengthi64(descriptor_);
}

std::ptrdiff_t File::read(std::span<std::byte> bytes) const {
  if (!identity_of(as_handle(_get_osfhandle(descriptor_))).empty()) {
    errno = EISDIR;
    return -1;
  }
  return _read(descriptor_, bytes.data(),
               static_cast<unsigned>(std::min(bytes.size(), most_at_once)));
}

std::ptrdiff_t File::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  OVERLAPPED place = {};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD count = 0;
  const bool done =
      ReadFile(as_handle(_get_osfhandle(descriptor_)), bytes.data(),
               static_cast<DWORD>(std::min(bytes.size(), most_at_once)), &count, &place) != 0 ||
      GetLastError() == ERROR_HANDLE_EOF || failed();
  return done ? static_cast<std::ptrdiff_t>(count) : -1;
}

std::ptrdiff_t File::write(std::string_view bytes) const {
  return _write(descriptor_, bytes.data(),
                static_cast<unsigned>(std::min(bytes.size(), most_at_once)));
}

bool File::seek(std::uint64_t offset) const {
  return _lseeki64(descriptor_, static_cast<std::int64_t>(offset), SEEK_SET) >= 0;
}

bool File::truncate(std::uint64_t size) const {
  return seek(size) && (SetEndOfFile(as_handle(_get_osfhandle(descriptor_))) != 0 || failed());
}

bool File::sync() const { return _commit(descriptor_) == 0; }

std::uint64_t largest_file_allowed() { return std::numeric_limits<std::uint64_t>::max(); }

}  // namespace qflint::os
