#include "cli/train/seed_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <optional>

#include "cli/program.h"
#include "cli/report.h"
#include "cli/streams.h"
#include "cli/train/run.h"
#include "cli/train/side_by_side.h"
#include "cli/train/signals.h"
#include "core/text.h"
#include "io/file.h"
#include "io/toml.h"

namespace qflint::cli {
namespace {

constexpr std::array status_names = {"waiting", "running", "finished", "stopped", "failed"};

std::string status_of(const Outcome& outcome) {
  return status_names.at(static_cast<int>(outcome.status));
}

RunConfig for_seed(RunConfig config, std::int64_t seed) {
  std::visit([&](auto& settings) { settings.seed = seed; }, config.agent);
  config.train.seed = seed;
  config.train.folder /= fmt::format("seed-{}", seed);
  return config;
}

/// A dry run, before anything is written. It refuses settings that every seed would refuse: on a
/// resume, those that fit none of the checkpoints. Returns the device.
std::string try_out(const SeedSet& set) {
  std::exception_ptr refusal;
  for (const std::int64_t seed : set.config.train.resume ? set.seeds : Seeds()) {
    const RunConfig config = for_seed(set.config, seed);
    if (!exists(from_first_directory(config.train.folder) / RunFolder::checkpoint_file)) continue;
    try {
      return Run(config).device();
    } catch (const InputError&) {
      if (!refusal) refusal = std::current_exception();
    }
  }
  if (refusal) std::rethrow_exception(refusal);
  RunConfig config = set.config;
  config.train.folder.clear();
  config.train.resume = false;
  return Run(config).device();
}

std::string set_as_toml(SeedSet set) {
  Value document = declare(set.config).write_used();
  Value::List seeds;
  for (const std::int64_t seed : set.seeds) seeds.push_back({seed});
  *std::ranges::find(std::get<Value::Table>(document.data), "seed", &Value::Member::key) = {
      "seeds", {seeds}};
  return to_toml(document);
}

/// The evaluations of the runs that have finished, and the warnings of all runs.
struct Summary {
  explicit Summary(const std::vector<Outcome>& outcomes) {
    for (const Outcome& outcome : outcomes) {
      steps += outcome.progress.counts.steps;
      updates += outcome.progress.counts.updates;
      for (const Warning& warning : outcome.progress.warnings) {
        if (std::ranges::count(warnings, warning.kind, &Warning::kind) == 0)
          warnings.push_back(warning);
      }
      const std::optional<Score>& best = outcome.progress.best;
      if (outcome.status != Outcome::Status::finished || !best) continue;
      returns.push_back(best->return_mean);
      if (best->success_rate) success_rates.push_back(*best->success_rate);
      if (outcome.progress.final) final_returns.push_back(outcome.progress.final->return_mean);
    }
  }

  std::int64_t steps = 0;
  std::int64_t updates = 0;
  std::vector<double> returns;
  std::vector<double> success_rates;
  std::vector<double> final_returns;
  std::vector<Warning> warnings;
};

void print_set_as_json(const SeedSet& set, const std::vector<Outcome>& outcomes, double seconds) {
  const Summary summary(outcomes);
  Value object;
  object.put("steps", {summary.steps});
  object.put("learn_steps", {summary.updates});
  object.put("seconds", {seconds});
  object.put("folder", {set.config.train.folder.string()});
  object.put("finished", {std::ssize(summary.returns)});
  const auto put = [&](const char* key, const std::vector<double>& scores) {
    if (scores.empty()) return;
    Value inner;
    put_aggregate(inner, aggregate(scores));
    object.put(key, inner);
  };
  put("return", summary.returns);
  put("success_rate", summary.success_rates);
  put("final_return", summary.final_returns);
  put_warnings(object, summary.warnings);

  Value::List runs;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    Value& run = runs.emplace_back(outcomes[i].result);
    run.put("seed", {set.seeds[i]});
    run.put("status", {status_of(outcomes[i])});
    if (!outcomes[i].error.empty()) run.put("error", {outcomes[i].error});
  }
  object.put("runs", {runs});
  print_json(object);
}

void print_set(const SeedSet& set, const std::vector<Outcome>& outcomes, double seconds) {
  const std::size_t width = std::max<std::size_t>(4, std::to_string(set.seeds.back()).size());
  print_result("{:>{}}  {:>12}  {:>9}  best evaluation\n", "seed", width, "steps", "final");
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const Progress& end = outcomes[i].progress;
    const bool finished = outcomes[i].status == Outcome::Status::finished;
    print_result("{:>{}}  {:>12}  {:>9}  {}\n", set.seeds[i], width,
                 end.best ? with_commas(end.counts.steps) : "",
                 finished && end.final ? fmt::format("{:.4g}", end.final->return_mean) : "",
                 finished && end.best ? describe(*end.best) : status_of(outcomes[i]));
  }
  const Summary summary(outcomes);
  print_result("\nFinished {} of {} seeds in {:.1f} s.\nFolder:  {}\n", summary.returns.size(),
               outcomes.size(), seconds, printable(set.config.train.folder.string()));
  const auto print = [](const char* name, const std::vector<double>& scores, double scale,
                        const char* unit) {
    if (scores.size() < 2) return;
    const auto [mean, low, high] = aggregate(scores);
    print_result(
        "{:<9}{:.4g}{unit} (interquartile mean; 95% interval {:.4g}{unit} to {:.4g}{unit})\n", name,
        scale * mean, scale * low, scale * high, fmt::arg("unit", unit));
  };
  print("Return:", summary.returns, 1, "");
  print("Success:", summary.success_rates, 100, "%");
  print("Final:", summary.final_returns, 1, "");
}

}  // namespace

bool train_set(SeedSet set, bool json) {
  const auto start = std::chrono::steady_clock::now();
  TrainSettings& settings = set.config.train;
  std::optional<FolderLock> resumed;
  if (settings.resume) resumed.emplace(settings.folder);
  const std::string device = try_out(set);
  if (settings.folder.empty()) settings.folder = RunFolder::claim(set.name, first_directory());
  std::optional<RunFolder> fresh;  // A new folder must be empty, and is locked too.
  if (!settings.resume) fresh.emplace(settings, first_directory());

  catch_signals();
  write_file(from_first_directory(settings.folder) / RunFolder::config_file, set_as_toml(set));
  std::vector<RunConfig> configs;
  configs.reserve(set.seeds.size());
  for (const std::int64_t seed : set.seeds) configs.push_back(for_seed(set.config, seed));
  const int jobs = std::min(set.jobs > 0 ? set.jobs : default_jobs(set.config, device),
                            static_cast<int>(configs.size()));
  tell("Training {} from {} seeds on {}, {} at a time\n", printable(set.name), configs.size(),
       device.substr(0, device.find(' ')), jobs);

  const std::vector<Outcome> outcomes =
      train_side_by_side(configs, jobs, resumed ? *resumed : fresh.value().lock());
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  (json ? print_set_as_json : print_set)(set, outcomes, seconds.count());
  return std::ranges::count(outcomes, Outcome::Status::failed, &Outcome::status) == 0;
}

}  // namespace qflint::cli
