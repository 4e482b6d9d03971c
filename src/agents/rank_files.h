// A checkpoint of several ranks. Rank 0's file has the checkpoint's own name, and each other rank's
// is NAME.ranks/GENERATION-RANK.safetensors. Rank 0's names the generation, and is renamed into
// place last. So the previous checkpoint stays intact until all the new files are complete.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "core/ranks.h"
#include "io/archive.h"

namespace qflint {

using Metadata = std::map<std::string, std::string>;

/// Every rank calls this. Rank 0's `path` is the one that is used.
void write_rank_files(Ranks& ranks, const std::filesystem::path& path, Metadata metadata,
                      const std::function<void(const Archive&)>& visit);

/// Refuses a file saved by a different number of ranks. Null `ranks` means a single process.
void expect_rank_count(const Metadata& metadata, const Ranks* ranks);

/// The path of this rank's file, given the path and the metadata of rank 0's.
std::filesystem::path own_rank_file(const Ranks& ranks, const std::filesystem::path& path,
                                    const Metadata& metadata);

inline std::filesystem::path folder_of_ranks(std::filesystem::path checkpoint) {
  return checkpoint += ".ranks";
}

}  // namespace qflint
