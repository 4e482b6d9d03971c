#include "cli/train/progress_bar.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "cli/report.h"
#include "cli/streams.h"

namespace qflint::cli {
namespace {

constexpr const char* clear_line = "\r\x1b[K";

std::string duration(double seconds) {
  const std::int64_t whole = std::llround(std::min(seconds, 1e9));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

ProgressBar::ProgressBar(std::int64_t total_steps, std::int64_t steps_between_evaluations)
    : total_steps_(total_steps),
      terminal_(os::error_stream_is_a_terminal()),
      pace_(steps_between_evaluations) {}

ProgressBar::~ProgressBar() { erase(); }

void ProgressBar::erase() const {
  if (terminal_) std::fputs(clear_line, stderr);
}

void ProgressBar::show(const Progress& progress) {
  const double rate = pace_.steps_per_second(progress.counts.steps, progress.seconds);
  if (os::error_stream_is_blocked()) return;
  const auto steps = static_cast<double>(std::min(progress.counts.steps, total_steps_));
  const double done = steps / static_cast<double>(total_steps_);
  std::string text = fmt::format("{:3.0f}%", 100 * done);
  if (progress.training) text += fmt::format("  return {:.4g}", progress.training->return_mean);
  if (progress.best) text += fmt::format("  best {:.4g}", progress.best->return_mean);
  text += rate > 0 ? fmt::format("  {} steps/s  {} left", with_commas(std::llround(rate)),
                                 duration((static_cast<double>(total_steps_) - steps) / rate))
                   : "  evaluating";

  if (terminal_) {
    const int columns = os::terminal_size().columns;
    const int width = std::clamp(columns - 66, 0, 30);
    std::string bar;
    for (int cell = 0; cell < width; ++cell) bar += cell < std::lround(done * width) ? "█" : "░";
    tell("{}{} {:.{}}", clear_line, bar, text, std::max(columns - width - 2, 0));
  } else if (done * 10 >= printed_tenths_ + 1 || progress.seconds >= printed_seconds_ + 30) {
    printed_tenths_ = static_cast<int>(done * 10);
    printed_seconds_ = progress.seconds;
    tell("{}\n", text);
  }
}

}  // namespace qflint::cli
