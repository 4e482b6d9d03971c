#include "train/metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

#include "agents/group_configs.h"
#include "io/file.h"

namespace qflint {
namespace {

struct Cell {
  std::string column;
  std::string tag;  ///< In TensorBoard, which groups its charts by what precedes the slash.
  std::optional<double> value;
  const char* format = "{:.7g}";
};

/// Lower-cases a name, and replaces all but letters and digits, for a CSV heading or a tag.
std::string plain_label(std::string name) {
  for (char& c : name) {
    c = c >= 'A' && c <= 'Z'                               ? static_cast<char>(c - 'A' + 'a')
        : (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? c
                                                           : '_';
  }
  return name;
}

/// Adds a column for each group, if there are several, with the mean of its agents' returns.
void add_groups(std::vector<Cell>& all, const std::vector<std::string>& names, const char* column,
                const char* tag, const std::optional<Score>& score) {
  const std::vector<int> groups = groups_by_name(names);
  const int count = groups.empty() ? 0 : std::ranges::max(groups) + 1;
  for (int group = 0; count > 1 && group < count; ++group) {
    std::string label =
        plain_label(group_name(names[std::ranges::find(groups, group) - groups.begin()]));
    if (std::ranges::count(all, column + label, &Cell::column) > 0) label += std::to_string(group);
    Cell& cell = all.emplace_back(Cell{column + label, tag + label, {}});
    if (!score || score->agent_returns.size() != names.size()) continue;
    const auto members = static_cast<double>(std::ranges::count(groups, group));
    for (std::size_t agent = 0; agent < names.size(); ++agent) {
      if (groups[agent] == group)
        cell.value = cell.value.value_or(0) + score->agent_returns[agent] / members;
    }
  }
}

/// All the columns after `steps`, in order.
std::vector<Cell> cells(const Metrics& row, const TeamColumns& team) {
  const auto of = [](const std::optional<Score>& score, auto field) -> std::optional<double> {
    if (!score) return {};
    return (*score).*field;
  };
  std::vector<Cell> all = {
      {"updates", "progress/updates", row.counts.updates, "{:.0f}"},
      {"episodes", "progress/episodes", row.counts.episodes, "{:.0f}"},
      {"seconds", "progress/seconds", row.seconds, "{:.3f}"},
      {"return", "train/return", of(row.training, &Score::return_mean)},
      {"length", "train/length", of(row.training, &Score::length_mean)},
      {"success_rate", "train/success_rate", of(row.training, &Score::success_rate)},
      {"loss", "train/loss", row.loss},
      {"q", "train/q", row.q},
      {"exploration", "train/exploration", row.exploration},
      {"eval_return", "eval/return", of(row.evaluation, &Score::return_mean)},
      {"eval_length", "eval/length", of(row.evaluation, &Score::length_mean)},
      {"eval_success_rate", "eval/success_rate", of(row.evaluation, &Score::success_rate)},
      {"invalid", "train/invalid", of(row.training, &Score::invalid_mean)},
      {"eval_invalid", "eval/invalid", of(row.evaluation, &Score::invalid_mean)}};
  const auto add_each = [&](const char* column, const char* tag,
                            const std::optional<Score>& score) {
    for (int agent = 0; team.agents > 1 && agent < team.agents; ++agent) {
      Cell& cell = all.emplace_back(
          Cell{fmt::format("{}_{}", column, agent), fmt::format("{}_{}", tag, agent), {}});
      if (score && agent < std::ssize(score->agent_returns))
        cell.value = score->agent_returns[agent];
    }
  };
  add_each("return", "train/return", row.training);
  add_each("eval_return", "eval/return", row.evaluation);
  for (const auto& [name, value] : row.diagnostics) {
    all.push_back({name, "train/" + name, std::isnan(value) ? std::nullopt : std::optional(value)});
  }
  add_groups(all, team.names, "group_return_", "train/group_return_", row.training);
  add_groups(all, team.names, "eval_group_return_", "eval/group_return_", row.evaluation);
  return all;
}

/// If an earlier release wrote the file with fewer columns, its rows get blanks in the others.
void add_new_columns(const std::filesystem::path& csv, const std::string& heading) {
  std::ifstream file(csv, std::ios::binary);
  std::string line;
  if (!std::getline(file, line) || !heading.starts_with(line + ',')) return;
  const std::string blanks(std::ranges::count(heading.substr(line.size()), ','), ',');
  std::string text = heading + '\n';
  while (std::getline(file, line)) text += line + blanks + '\n';
  file.close();  // Windows cannot replace a file that is open.
  write_file(csv, text);
}

/// The file's size up to the first line that is unfinished or is later than `last_step`.
std::uintmax_t size_through(const std::filesystem::path& csv, std::int64_t last_step) {
  std::ifstream file(csv, std::ios::binary);
  std::uintmax_t size = 0;
  for (std::string line; std::getline(file, line) && !file.eof(); size += line.size() + 1) {
    std::int64_t steps = 0;
    const auto parsed = std::from_chars(line.data(), line.data() + line.size(), steps);
    if (parsed.ec == std::errc() && steps > last_step) break;
  }
  return size;
}

}  // namespace

MetricsLog::MetricsLog(const std::filesystem::path& folder, std::int64_t last_step,
                       TeamColumns team, const std::map<std::string, double>& diagnostics)
    : folder_(folder), team_(std::move(team)), events_(folder, last_step) {
  std::string heading = "steps";
  Metrics blank = {};
  blank.diagnostics = diagnostics;
  for (const Cell& cell : cells(blank, team_)) heading += fmt::format(",{}", cell.column);
  if (const std::uintmax_t size = size_through(folder / csv_file, last_step); size > 0) {
    truncate_file(folder / csv_file, size);
    add_new_columns(folder / csv_file, heading);
  } else {
    write_file(folder / csv_file, heading + '\n');
  }
  kept_writable_ = keep_writable(folder / csv_file);
}

void MetricsLog::write(const Metrics& row) const {
  std::string line = std::to_string(row.counts.steps);
  std::vector<EventLog::Scalar> scalars;
  const std::vector<Cell> all = cells(row, team_);
  for (const Cell& cell : all) {
    line += ',';
    if (!cell.value) continue;
    line += fmt::format(fmt::runtime(cell.format), *cell.value);
    scalars.push_back({cell.tag, *cell.value});
  }
  append_file(folder_ / csv_file, line + '\n');
  events_.append(folder_, row.counts.steps, scalars);
}

void MetricsLog::sync() const {
  sync_file(folder_ / csv_file);
  sync_file(folder_ / events_.file());
}

}  // namespace qflint
