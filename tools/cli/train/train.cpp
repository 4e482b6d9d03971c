#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/report.h"
#include "cli/streams.h"
#include "cli/train/progress_bar.h"
#include "cli/train/run.h"
#include "cli/train/seed_list.h"
#include "cli/train/seed_set.h"
#include "cli/train/signals.h"
#include "core/require.h"
#include "core/text.h"
#include "io/toml.h"
#include "os/path.h"

namespace qflint::cli {
namespace {

Value document_to_train(const Arguments& arguments) {
  if (!arguments.resume) {
    require(!arguments.subject.empty(), "train needs a preset, a file or --resume DIR");
    return load_document(arguments.subject);
  }
  require(arguments.subject.empty() && !arguments.out,
          "--resume takes its settings and its folder from the run, so it needs no preset, file or "
          "--out");
  require(!arguments.resume->empty(), "--resume needs the name of a folder");
  return read_toml(os::path_of(*arguments.resume) / RunFolder::config_file);
}

void announce_resume(const Progress& progress) {
  tell("Resuming at step {}.\n", with_commas(progress.counts.steps));
  if (progress.inexact.empty()) return;
  tell("This resume is not exact: {}.\n", printable(progress.inexact));
}

void train_one(const RunConfig& config, const std::string& name, bool json,
               const std::shared_ptr<Ranks>& ranks) {
  Run run(config, name, 0, ranks);
  if (config.train.resume) announce_resume(run.progress());

  catch_signals();
  run.write_config();
  tell("Training {} on {}\n", printable(name), run.device());
  const Progress end = [&] {
    ProgressBar bar(config.train.steps, config.train.evaluation.every);
    const auto report = [&](const Progress& progress) {
      bar.show(progress);
      return caught_signal() == 0;
    };
    const auto warn = [&](const Warning& warning) {
      bar.erase();
      print_warning(warning);
    };
    return run.train({.report = report, .on_warning = warn});
  }();
  if (!run.set_aside().empty()) {
    tell("The best policy from before the resume is kept as {}\n",
         printable(run.set_aside().string()));
  }
  if (json) {
    print_json(run.result());
    return;
  }
  print_result("Trained for {} steps and {} updates in {:.1f} s.\n", with_commas(end.counts.steps),
               with_commas(end.counts.updates), end.seconds);
  print_result("Policy: {}\nScore:  {}\n",
               printable((run.folder() / RunFolder::policy_file).string()),
               describe(end.best.value_or(Score{})));
  if (end.final) print_result("Final:  {}\n", describe(*end.final));
}

int read_jobs(const Arguments& arguments) {
  int jobs = 0;
  Settings list;
  list.add("jobs", jobs, {0, max_seeds}, "");
  if (arguments.jobs)
    list.read(parse_assignment(fmt::format("jobs={}", *arguments.jobs), "--jobs"));
  return jobs;
}

}  // namespace

int train(const Arguments& arguments) {
  os::survive_failed_writes();
  const std::shared_ptr<Ranks> ranks = join_ranks(arguments);
  Value document = document_to_train(arguments);
  Value earlier = document;
  apply_flags(arguments, document);
  const Seeds seeds = take_seeds(document);
  if (arguments.resume) check_resumed_seeds(take_seeds(earlier), seeds);
  RunConfig config = read_config_aloud(document);
  if (arguments.resume) refuse_unasked_library(config.env, arguments, "the run");
  require(arguments.out != "", "--out needs the name of a folder");
  require(!ranks || seeds.empty(), "ranks share one run, so they take --seed and not --seeds");
  require(!arguments.jobs || !seeds.empty(), "--jobs has no effect without --seeds");

  const std::string name =
      arguments.resume.value_or(os::path_of(arguments.subject).stem().string());
  config.train.folder = os::path_of(arguments.resume.value_or(arguments.out.value_or("")));
  config.train.resume = arguments.resume.has_value();
  bool succeeded = true;
  if (seeds.empty()) {
    train_one(config, name, arguments.json, ranks);
  } else {
    succeeded = train_set({config, seeds, name, read_jobs(arguments)}, arguments.json);
  }
  if (caught_signal() == 0) return succeeded ? 0 : 1;
  tell("Stopped and saved. `qflint train --resume DIR` carries the run on.\n");
  return 128 + caught_signal();
}

}  // namespace qflint::cli
