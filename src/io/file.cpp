#include "io/file.h"

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "core/require.h"
#include "core/text.h"

namespace qflint {
namespace {

using Mode = os::File::Mode;

thread_local const FolderLock::Pin* current_pin = nullptr;

std::string last_error() { return std::generic_category().message(errno); }

[[noreturn]] void cannot_write(const std::filesystem::path& path) {
  const std::string cause = last_error();
  fail("cannot write {}: {}", path.string(), cause);
}

/// Throws an InputError, since the path is at fault, unless the disk is full or the path is in a
/// pinned folder and so was valid. Those throw an Error.
[[noreturn]] void cannot_create(const std::filesystem::path& path) {
  const int error = errno;
  const std::string message =
      fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(error));
  if (error == ENOSPC || FolderLock::Pin::place_of(path).folder.is_open()) fail("{}", message);
  refuse("{}", message);
}

void write_all(const os::File& file, std::string_view bytes, const std::filesystem::path& path) {
  while (!bytes.empty()) {
    const std::ptrdiff_t written = file.write(bytes);
    if (written < 0) cannot_write(path);
    bytes.remove_prefix(written);
  }
}

os::File open_file(const std::filesystem::path& path, Mode mode) {
  const auto [folder, name] = FolderLock::Pin::place_of(path);
  return {folder, name, mode};
}

os::Folder open_folder(const std::filesystem::path& path, os::Folder::Use use) {
  const auto [folder, name] = FolderLock::Pin::place_of(path);
  return {folder, name, use};
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path)
    : file_(open_file(path, Mode::read_at_once)) {
  if (!file_.is_open()) refuse("{}", last_error());
  const std::optional<std::uint64_t> size = file_.size();
  require(size.has_value(), "it is not an ordinary file");
  size_ = *size;
}

void InputFile::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const std::ptrdiff_t count = file_.read_at(offset, bytes);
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
    : folder_(open_folder(folder, os::Folder::Use::lock)) {
  if (!folder_.is_open()) refuse("cannot open the folder {}: {}", folder.string(), last_error());
  if (!folder_.try_lock()) refuse("{} is in use by another run", folder.string());
}

// Closing would not be enough while a forked child shares the descriptor. For the same reason, such
// a child must leave the lock alone.
FolderLock::~FolderLock() {
  if (!process_.is_forked()) folder_.unlock();
}

bool FolderLock::holds(const std::filesystem::path& folder) const { return folder_.is_at(folder); }

FolderLock::Pin::Pin(const FolderLock& lock, const std::filesystem::path& name)
    : folder_(lock.folder_), name_(name), outer_(std::exchange(current_pin, this)) {}

FolderLock::Pin::~Pin() { current_pin = outer_; }

FolderLock::Pin::Place FolderLock::Pin::place_of(const std::filesystem::path& path) {
  static const os::Folder working_directory;
  const std::filesystem::path within =
      current_pin != nullptr ? path.lexically_relative(current_pin->name_) : "";
  if (within.empty() || *within.begin() == "..") return {working_directory, path};
  return {current_pin->folder_, within};
}

std::string read_file(const std::filesystem::path& path, std::size_t limit) {
  const os::File file = open_file(path, Mode::read);
  if (!file.is_open()) refuse("cannot open {}: {}", path.string(), last_error());
  const auto refuse_above_limit = [&](std::uint64_t size) {
    if (size <= limit) return;
    refuse("{} is larger than the limit of {}", path.string(),
           format_bytes(static_cast<double>(limit)));
  };

  std::string bytes;
  const std::uint64_t size = file.size().value_or(0);  // A pipe is measured as it is read.
  refuse_above_limit(size);
  bytes.reserve(size);
  std::array<char, 16384> block{};
  while (const std::ptrdiff_t count = file.read(std::as_writable_bytes(std::span(block)))) {
    if (count < 0) refuse("cannot read {}: {}", path.string(), last_error());
    bytes.append(block.data(), count);
    refuse_above_limit(bytes.size());
  }
  return bytes;
}

AtomicFile::AtomicFile(std::filesystem::path path)
    : path_(std::move(path)),
      folder_(open_folder(path_.has_parent_path() ? path_.parent_path() : ".",
                          os::Folder::Use::search)) {
  if (!folder_.is_open()) cannot_create(path_);
  // Renaming would fail on a folder only at the end, and would replace a device or a pipe.
  std::error_code absent;
  const std::filesystem::file_status status = std::filesystem::status(path_, absent);
  require(path_.has_filename() && (!exists(status) || is_regular_file(status)),
          "cannot write '{}': it is not the name of an ordinary file", path_.string());
  for (int attempt = 0; !file_ || !file_->is_open(); ++attempt) {
    draft_ = path_.filename() += fmt::format(".{}.partial", attempt);
    if (!file_.emplace(folder_, draft_, Mode::create).is_open() && errno != EEXIST)
      cannot_create(path_);
  }
}

AtomicFile::~AtomicFile() {
  file_.reset();
  if (!draft_.empty()) folder_.remove_file(draft_);
}

void AtomicFile::write(std::string_view bytes) { write_all(*file_, bytes, path_); }

void AtomicFile::seek(std::uint64_t offset) {
  if (!file_->seek(offset)) cannot_write(path_);
}

std::optional<std::filesystem::path> AtomicFile::destination_of(const std::filesystem::path& path) {
  const std::string attempt = path.stem().extension().string();
  const bool numbered =
      attempt.size() > 1 && attempt.find_first_not_of(".0123456789") == std::string::npos;
  if (path.extension() != ".partial" || !numbered) return {};
  return path.parent_path() / path.stem().stem();
}

void AtomicFile::commit() {
  if (!file_->sync()) cannot_write(path_);
  file_.reset();
  if (!folder_.rename(draft_, path_.filename())) cannot_write(path_);
  draft_.clear();
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void append_file(const std::filesystem::path& path, std::string_view bytes) {
  const os::File file = open_file(path, Mode::append);
  if (!file.is_open()) cannot_write(path);
  write_all(file, bytes, path);
}

std::unique_ptr<os::File> keep_writable(const std::filesystem::path& path) {
  if (!os::File::readers_can_bar_writers) return nullptr;
  const auto [folder, name] = FolderLock::Pin::place_of(path);
  return std::make_unique<os::File>(folder, name, Mode::append);
}

void truncate_file(const std::filesystem::path& path, std::size_t size) {
  const os::File file = open_file(path, Mode::change);
  if (!file.is_open() || !file.truncate(size)) cannot_write(path);
}

void remove_file(const std::filesystem::path& path) {
  const auto [folder, name] = FolderLock::Pin::place_of(path);
  folder.remove_file(name);
}

void make_subfolder(const std::filesystem::path& path) {
  const auto [folder, name] = FolderLock::Pin::place_of(path);
  if (!folder.make_folder(name) && errno != EEXIST) cannot_create(path);
}

void sync_file(const std::filesystem::path& path) {
  const os::File file = open_file(path, Mode::append);
  if (!file.is_open() || !file.sync()) cannot_write(path);
}

}  // namespace qflint
