// A checkpoint of several ranks. The first rank's file has the checkpoint's own name, and each
// other's is NAME.ranks/GENERATION-RANK.safetensors. The first's is renamed into place last, and
// names the generation. So until all are whole, the checkpoint is still the last one, with all its
// files.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "core/ranks.h"
#include "io/archive.h"

namespace qflint {

using Metadata = std::map<std::string, std::string>;

/// Every rank calls this. The path is the first's.
void write_rank_files(Ranks& ranks, const std::filesystem::path& path, Metadata metadata,
                      const std::function<void(const Archive&)>& visit);

/// Refuses a file that another number of ranks saved. Null ranks are one process.
void expect_rank_count(const Metadata& metadata, const Ranks* ranks);

/// This rank's file of the checkpoint whose first file has this path and metadata.
std::filesystem::path own_rank_file(const Ranks& ranks, const std::filesystem::path& path,
                                    const Metadata& metadata);

inline std::filesystem::path folder_of_ranks(std::filesystem::path checkpoint) {
  return checkpoint += ".ranks";
}

}  // namespace qflint
