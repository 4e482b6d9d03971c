#include "cli/train/run_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "core/require.h"
#include "io/toml.h"
#include "os/path.h"
#include "train/run_folder.h"

namespace qflint::cli {
namespace {

namespace fs = std::filesystem;

constexpr int max_search_depth = 3;

bool is_there(const fs::path& path) {
  std::error_code unreachable;
  return fs::exists(path, unreachable);
}

/// Pads each number in a file name with zeros, so that names sort in numeric order.
std::string with_numbers_aligned(const fs::path& path) {
  constexpr const char* digits = "0123456789";
  const std::string name = path.filename().string();
  std::string aligned;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t length = std::min(name.find_first_not_of(digits, at), name.size()) - at;
    aligned += length > 0 ? fmt::format("{:0>20}", name.substr(at, length)) : name.substr(at, 1);
    at += std::max<std::size_t>(length, 1);
  }
  return aligned;
}

/// The runs' folders at or below `folder`, with run-9 before run-10.
std::vector<fs::path> find_runs(const fs::path& folder, int depth) {
  if (is_there(folder / MetricsLog::csv_file)) return {folder};
  if (depth == 0) return {};
  std::error_code not_a_folder;
  std::vector<fs::path> inside(fs::directory_iterator(folder, not_a_folder), {});
  std::ranges::sort(inside, {}, with_numbers_aligned);
  std::vector<fs::path> runs;
  for (const fs::path& path : inside) {
    for (fs::path& run : find_runs(path, depth - 1)) runs.push_back(std::move(run));
  }
  return runs;
}

bool is_named_for_a_seed(const fs::path& run) {
  return run.filename().string().starts_with("seed");
}

struct Family {
  std::string label;  ///< If the user gave one.
  std::string likeness;
  std::set<std::string> seeds = {};
  std::vector<fs::path> runs = {};  ///< Canonical paths.
};

/// A family of one run. Runs may share a curve if they have equal `likeness` and different seeds.
Family family_of(const fs::path& run, const std::string& label) {
  Family family = {label, "", {run.string()}, {run}};
  if (!label.empty()) return family;
  if (!is_there(run / RunFolder::config_file)) {  // A run from C++ or Python.
    family.likeness = is_named_for_a_seed(run) ? run.parent_path().string() : run.string();
    return family;
  }
  family.likeness = run.parent_path().string();
  for (const auto& [key, value] : leaves(read_toml(run / RunFolder::config_file))) {
    if (key == "seed") family.seeds = {to_string(value)};
    if (key != "seed" && key != "steps")
      family.likeness += fmt::format("\n{}={}", key, to_string(value));
  }
  return family;
}

void adopt(std::vector<Family>& families, const Family& newcomer) {
  const fs::path& run = newcomer.runs.front();
  const std::string& seed = *newcomer.seeds.begin();
  for (Family& family : families) {
    if (family.label != newcomer.label || family.likeness != newcomer.likeness) continue;
    if (std::ranges::count(family.runs, run) > 0) return;  // Named twice, it still counts once.
    if (!family.seeds.insert(seed).second) continue;
    family.runs.push_back(run);
    return;
  }
  families.push_back(newcomer);
}

/// A family's label, or else a name made of the last `parts` components of its paths.
std::string name_of(const Family& family, int parts) {
  if (!family.label.empty()) return family.label;
  const bool several = family.runs.size() > 1;
  const bool a_set = several && std::ranges::all_of(family.runs, is_named_for_a_seed);
  fs::path rest = a_set ? family.runs.front().parent_path() : family.runs.front();
  fs::path name = rest.filename();
  while (--parts > 0) {
    rest = rest.parent_path();
    name = rest.filename() / name;
  }
  if (!several || a_set) return name.string();
  return fmt::format("{} … {}", name.string(), family.runs.back().filename().string());
}

/// The shortest name that no other family has.
std::string distinct_name(const Family& family, const std::vector<Family>& families) {
  for (int parts = 1; parts < 8; ++parts) {
    const auto namesake = [&](const Family& other) {
      return name_of(other, parts) == name_of(family, parts);
    };
    if (std::ranges::count_if(families, namesake) == 1) return name_of(family, parts);
  }
  return family.label.empty() ? family.runs.front().string() : family.label;
}

}  // namespace

std::vector<RunGroup> group_runs(std::span<const std::string> arguments) {
  std::vector<Family> families;
  for (const std::string& argument : arguments) {
    // A label, like a path, may have an = of its own: lr=1e-3=runs/a.
    std::size_t start = 0;
    while (!is_there(os::path_of(argument.substr(start)))) {
      start = argument.find('=', start) + 1;
      require(start > 0, "cannot find {}", argument);
    }
    const std::string label = argument.substr(0, std::max<std::size_t>(start, 1) - 1);
    const fs::path path = os::path_of(argument.substr(start));
    const std::vector<fs::path> runs =
        fs::is_directory(path) ? find_runs(path, max_search_depth) : std::vector{path};
    require(!runs.empty(), "there is no {} in {}", MetricsLog::csv_file, path.string());
    for (const fs::path& run : runs) {
      const fs::path whole = fs::weakly_canonical(run);
      adopt(
          families,
          family_of(whole.filename() == MetricsLog::csv_file ? whole.parent_path() : whole, label));
    }
  }

  std::vector<RunGroup> groups;
  for (const Family& family : families) {
    groups.push_back({distinct_name(family, families), {}});
    for (const fs::path& run : family.runs) {
      const fs::path file = fs::is_directory(run) ? run / MetricsLog::csv_file : run;
      const fs::path relative = fs::proximate(file);
      groups.back().files.push_back(*relative.begin() == ".." ? file : relative);
    }
  }
  return groups;
}

}  // namespace qflint::cli
