#include "cli/train/side_by_side.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <utility>

#include "cli/program.h"
#include "cli/streams.h"
#include "cli/train/progress_bar.h"
#include "cli/train/run.h"
#include "cli/train/signals.h"
#include "core/text.h"
#include "kernels/devices.h"
#include "nn/frames.h"

namespace qflint::cli {
namespace {

class SideBySide {
 public:
  SideBySide(std::span<const RunConfig> configs, int jobs, const FolderLock& lock)
      : configs_(configs),
        lock_(lock),
        cores_(std::max(1, os::usable_cores() / jobs)),
        outcomes_(configs.size()),
        bar_(configs.front().train.steps * std::ssize(configs),
             configs.front().train.evaluation.every * jobs) {}

  /// Trains waiting runs until there are none left.
  void work() {
    for (std::size_t i = next_++; i < configs_.size() && caught_signal() == 0; i = next_++) {
      try {
        train(i);
      } catch (const std::bad_alloc&) {
        give_up(i, "out of memory");
      } catch (const std::exception& error) {
        give_up(i, error.what());
      }
    }
  }

  /// Shows the total steps of all runs, and the mean return of those that are running.
  void show_progress() {
    using enum Outcome::Status;
    const std::scoped_lock lock(mutex_);
    Progress all = {
        {}, std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count()};
    double returns = 0;
    int scored = 0;
    for (const Outcome& outcome : outcomes_) {
      const bool over = outcome.status == finished || outcome.status == failed;
      all.counts.steps += over ? configs_.front().train.steps : outcome.progress.counts.steps;
      if (outcome.status != running || !outcome.progress.training) continue;
      returns += outcome.progress.training->return_mean;
      all.training = Score{.return_mean = returns / ++scored};
    }
    if (all.counts.steps > std::exchange(shown_steps_, all.counts.steps)) bar_.show(all);
  }

  std::vector<Outcome> take_outcomes() { return std::move(outcomes_); }

 private:
  void train(std::size_t i) {
    using enum Outcome::Status;
    const std::filesystem::path folder = configs_[i].train.folder.parent_path();
    if (!lock_.holds(from_first_directory(folder))) {
      fail("the folder {} has been deleted, moved or replaced", folder.string());
    }
    Run run(configs_[i], {}, cores_);
    if (!run.progress().inexact.empty())
      say(i, fmt::format("does not resume exactly: {}", run.progress().inexact));
    run.write_config();
    bool wanted = true;
    const auto report = [&](const Progress& progress) {
      record(i, {running, progress});
      wanted = caught_signal() == 0;
      return wanted;
    };
    const auto warn = [&](const Warning& warning) {
      say(i, fmt::format("has a warning: {}.", warning.message));
    };
    const Progress end = run.train({.report = report, .on_warning = warn});
    const bool whole = wanted || end.counts.steps >= configs_[i].train.steps;
    record(i, {whole ? finished : stopped, end, run.result()});
  }

  void give_up(std::size_t i, const std::string& error) {
    record(i, {.status = Outcome::Status::failed, .error = error});
    say(i, fmt::format("failed: {}", error));
  }

  void record(std::size_t i, Outcome outcome) {
    const std::scoped_lock lock(mutex_);
    outcomes_[i] = std::move(outcome);
  }

  void say(std::size_t i, const std::string& text) {
    const std::scoped_lock lock(mutex_);
    bar_.erase();
    tell("Seed {} {}\n", configs_[i].train.seed, printable(text));
  }

  std::span<const RunConfig> configs_;
  const FolderLock& lock_;
  int cores_;
  std::atomic<std::size_t> next_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;  ///< Guards what follows.
  std::vector<Outcome> outcomes_;
  ProgressBar bar_;
  std::int64_t shown_steps_ = 0;
};

}  // namespace

std::vector<Outcome> train_side_by_side(std::span<const RunConfig> configs, int jobs,
                                        const FolderLock& lock) {
  SideBySide runs(configs, jobs, lock);
  std::vector<std::future<void>> workers(jobs);
  for (std::future<void>& worker : workers)
    worker = std::async(std::launch::async, [&] { runs.work(); });
  for (std::future<void>& worker : workers) {
    while (worker.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout)
      runs.show_progress();
    worker.get();
  }
  return runs.take_outcomes();
}

int default_jobs(const RunConfig& config, const std::string& device) {
  // Each run has its own streams on a GPU, and a thread to launch its graphs.
  const bool on_gpu = device.starts_with("cuda");
  const std::string home = on_gpu ? device.substr(0, device.find(' ')) : "eigen";
  const auto memory =
      static_cast<double>(kernels::open_device({home}, 0).device->available_memory());
  const auto for_agent = [&]<class Settings>(const Settings& settings) {
    // A replay buffer commits its pages only as it fills, so no run can tell what the others will
    // need.
    constexpr double bytes_beside_a_frame = 32;
    const Frames frames(open_env(config.env)->observation_space(), settings.frames);
    std::int64_t slots = 0;
    if constexpr (HasReplay<Settings>) {
      slots = settings.replay.capacity;
    } else {
      slots = std::int64_t{2} * settings.rollout.steps * settings.environments;
    }
    const double replay = (static_cast<double>(frames.frame().bytes()) + bytes_beside_a_frame) *
                          static_cast<double>(on_gpu ? slots : std::min(slots, config.train.steps));
    // GPU memory is all allocated at the start, and the networks and their batches need some too.
    constexpr double bytes_beside_a_replay = 1e9;
    const double by_memory = memory / (on_gpu ? replay + bytes_beside_a_replay : replay);
    const int by_cores = os::usable_cores() / (on_gpu ? 1 : std::max(settings.compute.threads, 1));
    return std::max(1, static_cast<int>(std::min<double>(by_cores, by_memory)));
  };
  return std::visit(for_agent, config.agent);
}

}  // namespace qflint::cli
