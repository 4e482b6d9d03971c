#include "agents/rank_files.h"

#include <charconv>
#include <optional>

#include "core/require.h"
#include "io/archive_file.h"
#include "os/path.h"

namespace qflint {
namespace {

constexpr const char* count_key = "qflint.ranks";
constexpr const char* rank_key = "qflint.rank";
constexpr const char* generation_key = "qflint.generation";

std::string noted(const Metadata& metadata, const char* key, const char* otherwise) {
  return metadata.contains(key) ? metadata.at(key) : otherwise;
}

/// The number at the start of a text, if `after` follows it.
std::optional<std::uint32_t> number_before(char after, const std::string& text) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && *end == after ? std::optional(number) : std::nullopt;
}

/// The ranks' files in a folder, including unfinished temporary ones, keyed by generation.
std::multimap<std::uint32_t, std::filesystem::path> rank_files_in(
    const std::filesystem::path& folder) {
  std::multimap<std::uint32_t, std::filesystem::path> files;
  std::error_code absent;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder, absent)) {
    const std::optional generation = number_before('-', file.filename().string());
    if (generation && AtomicFile::destination_of(file).value_or(file).extension() == ".safetensors")
      files.emplace(*generation, file);
  }
  return files;
}

}  // namespace

void write_rank_files(Ranks& ranks, const std::filesystem::path& path, Metadata metadata,
                      const std::function<void(const Archive&)>& visit) {
  std::multimap<std::uint32_t, std::filesystem::path> older;
  if (ranks.is_first()) {
    make_subfolder(folder_of_ranks(path));
    older = rank_files_in(folder_of_ranks(path));
  }
  const std::filesystem::path first =
      os::path_of(ranks.from_first("checkpoint", absolute(path).string()));
  metadata[generation_key] =
      ranks.from_first("checkpoint", std::to_string(older.empty() ? 1 : older.rbegin()->first + 1));
  metadata[count_key] = std::to_string(ranks.size());
  metadata[rank_key] = std::to_string(ranks.rank());
  const auto wait_for_all = [&] { ranks.wait_for_all("checkpoint"); };
  if (ranks.is_first()) {
    write_archive(path, metadata, visit, wait_for_all);
    for (const auto& [generation, file] : older) remove_file(file);
  } else {
    std::error_code unreachable;
    require(is_directory(folder_of_ranks(first), unreachable),
            "the folder {} cannot be seen from here, and ranks must share a file system",
            folder_of_ranks(first).string());
    write_archive(own_rank_file(ranks, first, metadata), metadata, visit);
    wait_for_all();
  }
  wait_for_all();  // So that the checkpoint is complete when any rank returns.
}

void expect_rank_count(const Metadata& metadata, const Ranks* ranks) {
  const std::string count = noted(metadata, count_key, "1");
  const int now = ranks != nullptr ? ranks->size() : 1;
  if (count == std::to_string(now)) return;
  refuse(
      "it was saved by {}, and this is {}. Each rank has its own environments and buffer, so {}. "
      "Or else start a new agent from its policy",
      count == "1" ? "one process" : fmt::format("{:.9} ranks", count),
      now == 1 ? "one process" : fmt::format("{} ranks", now),
      count == "1" ? "go on without mpirun" : fmt::format("go on with mpirun -n {:.9}", count));
}

std::filesystem::path own_rank_file(const Ranks& ranks, const std::filesystem::path& path,
                                    const Metadata& metadata) {
  if (ranks.is_first()) {
    require(noted(metadata, rank_key, "0") == "0", "it is only one rank's part of a checkpoint");
    return path;
  }
  const std::optional generation = number_before('\0', noted(metadata, generation_key, ""));
  require(generation.has_value(), "it does not say where the other ranks' files are");
  return folder_of_ranks(path) / fmt::format("{}-{}.safetensors", *generation, ranks.rank());
}

}  // namespace qflint
