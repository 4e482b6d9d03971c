#pragma once

#include <cstdint>

#include "qflint/train.hpp"
#include "train/pace.h"

namespace qflint::cli {

/// On standard error: a line that redraws itself at a terminal, and otherwise a plain line every
/// tenth of the run or every half minute.
class ProgressBar {
 public:
  ProgressBar(std::int64_t total_steps, std::int64_t steps_between_evaluations);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(const Progress& progress);

  /// Clears the bar, so that another line can be printed.
  void erase() const;

 private:
  std::int64_t total_steps_;
  bool terminal_;
  Pace pace_;
  int printed_tenths_ = 0;
  double printed_seconds_ = 0;
};

}  // namespace qflint::cli
