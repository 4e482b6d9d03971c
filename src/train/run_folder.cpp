#include "train/run_folder.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <system_error>
#include <vector>

#include "agents/rank_files.h"
#include "core/require.h"
#include "io/file.h"
#include "os/path.h"
#include "policy/model.h"

namespace qflint {
namespace {

/// Creates the folder, and returns whether it is new.
bool make_folder(const std::filesystem::path& path) {
  std::error_code error;
  const bool made = std::filesystem::create_directories(path, error);
  require(!error, "cannot make the folder {}: {}", path.string(), error.message());
  return made;
}

/// A folder's entries, sorted by name. Empty if there is no such folder.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder) {
  std::error_code absent;
  std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(folder, absent), {});
  std::ranges::sort(files);
  return files;
}

std::string numbered_policy(std::int64_t steps) {
  return fmt::format("policy-{:09}.safetensors", steps);
}

std::optional<std::int64_t> steps_of_policy(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  std::int64_t steps = 0;
  std::from_chars(name.data() + std::min(name.size(), sizeof "policy"), name.data() + name.size(),
                  steps);
  return name == numbered_policy(steps) ? std::optional(steps) : std::nullopt;
}

/// Whether this is a temporary file, as a run leaves if it is killed while writing.
bool is_draft(const std::filesystem::path& path) {
  const std::optional<std::filesystem::path> destination = AtomicFile::destination_of(path);
  if (!destination) return false;
  const std::filesystem::path name = destination->filename();
  return name.extension() == ".safetensors" || name == RunFolder::config_file ||
         name == MetricsLog::csv_file || name.string().starts_with(MetricsLog::event_file);
}

}  // namespace

std::filesystem::path working_directory() {
  std::error_code deleted;
  return std::filesystem::current_path(deleted);
}

RunFolder::RunFolder(const TrainSettings& settings, const std::filesystem::path& base)
    : settings_(settings), path_(settings.folder), absolute_path_(base / settings.folder) {
  if (!path_.empty() && base != working_directory()) path_ = absolute_path_;
  const std::filesystem::path& folder = path_;
  require(!settings.resume || !folder.empty(), "a run cannot be resumed without its folder");
  if (folder.empty()) return;
  make_folder(folder);
  lock_.emplace(folder);

  std::vector<std::filesystem::path> files = files_in(folder);
  has_checkpoint_ = std::ranges::find(files, checkpoint_path()) != files.end();
  for (const std::filesystem::path& file : files) {
    if (is_draft(file)) continue;
    require(settings.resume, "{} is not an empty folder, and a run never overwrites another{}",
            folder.string(), has_checkpoint_ ? ". It can be resumed" : "");
    // Before its first checkpoint, a run writes only its config and other ranks' checkpoint files.
    require(has_checkpoint_ || file.filename() == config_file ||
                file == folder_of_ranks(checkpoint_path()),
            "{} has no {}, so it cannot be resumed", folder.string(), checkpoint_file);
  }
  std::ranges::copy(files_in(folder / "snapshots"), std::back_inserter(files));
  for (const std::filesystem::path& file : files) {
    if (is_draft(file)) remove_file(file);
  }
}

void RunFolder::confirm() {
  if (!lock_ || lock_->holds(path_)) return;
  if (!lock_->holds(absolute_path_)) {
    fail("the folder {} has been deleted, moved or replaced, so this run stops and writes no more",
         settings_.folder.string());
  }
  path_ = absolute_path_;
  if (metrics_) metrics_->follow(path_);
}

std::optional<FolderLock::Pin> RunFolder::pin() {
  confirm();
  if (!lock_) return {};
  return std::optional<FolderLock::Pin>(std::in_place, *lock_, path_);
}

std::filesystem::path RunFolder::checkpoint_path() const {
  return path_.empty() ? path_ : path_ / checkpoint_file;
}

void RunFolder::open_at(std::int64_t last_row, std::int64_t last_snapshot, const TeamColumns& team,
                        const std::map<std::string, double>& diagnostics) {
  if (path_.empty()) return;
  const auto pinned = pin();
  metrics_.emplace(path_, last_row, team, diagnostics);
  for (const std::filesystem::path& file : files_in(path_ / "snapshots")) {
    const std::optional<std::int64_t> steps = steps_of_policy(file);
    if (steps && *steps <= last_snapshot) snapshots_.push_back(*steps);
    if (steps > last_snapshot) remove_file(file);
  }
  std::ranges::sort(snapshots_);
}

void RunFolder::sync() {
  const auto pinned = pin();
  if (metrics_) metrics_->sync();
}

std::filesystem::path RunFolder::claim(const std::string& name, const std::filesystem::path& base) {
  make_folder(base / "runs");
  for (int number = 1;; ++number) {
    std::filesystem::path path = os::path_of(fmt::format("runs/{}-{}", name, number));
    if (!std::filesystem::exists(base / path) && make_folder(base / path)) return path;
  }
}

void RunFolder::write_config(const std::string& toml) {
  const auto pinned = pin();
  if (!path_.empty()) write_file(path_ / config_file, toml);
}

void RunFolder::write(const Metrics& row) {
  const auto pinned = pin();
  if (metrics_) metrics_->write(row);
}

void RunFolder::save_best(const Policy& policy) {
  if (path_.empty()) return;
  const auto pinned = pin();
  save(policy, path_ / policy_file);
  for (int agent = 0; policy.agents() > 1 && agent < policy.agents(); ++agent) {
    policy.actor(agent).save(path_ / fmt::format("actor-{}.safetensors", agent));
  }
}

std::optional<Policy> RunFolder::read_best() const {
  try {
    return Policy::load(path_ / policy_file);
  } catch (const InputError&) {
    return {};
  }
}

void RunFolder::set_best_aside() {
  const auto pinned = pin();
  constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();
  const std::string bytes = read_file(path_ / policy_file, no_limit);
  for (int number = 1;; ++number) {
    set_aside_ = path_ / fmt::format("earlier-policy-{}.safetensors", number);
    if (!exists(set_aside_)) return write_file(set_aside_, bytes);
    if (read_file(set_aside_, no_limit) == bytes) return;
  }
}

void RunFolder::save_snapshot(const Policy& policy, std::int64_t steps) {
  if (path_.empty()) return;
  const auto pinned = pin();
  const std::filesystem::path folder = path_ / "snapshots";
  make_subfolder(folder);
  snapshots_.push_back(steps);
  save(policy, folder / numbered_policy(steps));
  for (; std::ssize(snapshots_) > settings_.snapshots.keep; snapshots_.pop_front()) {
    remove_file(folder / numbered_policy(snapshots_.front()));
  }
}

void RunFolder::save(const Policy& policy, const std::filesystem::path& path) const {
  PolicyModel noted = *model_of(policy);
  noted.notes = settings_.notes;
  write_policy(noted, path);
}

}  // namespace qflint
