#include "cli/report.h"
#include "cli/streams.h"

#include <fmt/format.h>

#include "core/text.h"
#include "io/json.h"
#include "os/path.h"
#include "train/run_folder.h"

namespace qflint::cli {

std::string describe(const Score& score) {
  std::string text = fmt::format("{:.4g} ± {:.3g} over {} episode{}", score.return_mean,
                                 score.return_std, score.episodes, score.episodes == 1 ? "" : "s");
  if (score.success_rate) text += fmt::format(", {:.1f}% successful", 100 * *score.success_rate);
  if (score.invalid_mean)
    text += fmt::format(", {:.3g} invalid commands an episode", *score.invalid_mean);
  if (!score.agent_returns.empty())
    text += fmt::format(", by agent {:.4g}", fmt::join(score.agent_returns, ", "));
  return text;
}

void put_score(Value& object, const Score& score) {
  object.put("episodes", {score.episodes});
  object.put("return_mean", {score.return_mean});
  object.put("return_std", {score.return_std});
  object.put("length_mean", {score.length_mean});
  if (score.success_rate) object.put("success_rate", {*score.success_rate});
  if (score.invalid_mean) object.put("invalid_mean", {*score.invalid_mean});
  if (score.agent_returns.empty()) return;
  Value::List returns;
  for (const double own : score.agent_returns) returns.push_back({own});
  object.put("agent_returns", {returns});
}

void put_warnings(Value& object, std::span<const Warning> warnings) {
  Value::List messages;
  Value::List kinds;
  for (const Warning& warning : warnings) {
    messages.push_back({warning.message});
    kinds.push_back({warning.kind});
  }
  object.put("warnings", {messages});
  object.put("warning_kinds", {kinds});
}

void put_aggregate(Value& object, const Aggregate& aggregate) {
  object.put("interquartile_mean", {aggregate.interquartile_mean});
  object.put("interval_low", {aggregate.low});
  object.put("interval_high", {aggregate.high});
}

void print_json(const Value& object) { print_result("{}\n", to_json(object)); }

void remark(const std::string& text) { tell("Note: {}\n", printable(text)); }

void print_warning(const Warning& warning) { tell("Warning: {}.\n", printable(warning.message)); }

std::string with_commas(std::int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::filesystem::path policy_path(const std::string& folder_or_file) {
  std::error_code unreachable;
  const std::filesystem::path path = os::path_of(folder_or_file);
  return std::filesystem::is_directory(path, unreachable) ? path / RunFolder::policy_file : path;
}

}  // namespace qflint::cli
