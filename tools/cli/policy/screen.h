#pragma once

#include "qflint/env.hpp"

namespace qflint::cli {

/// Shows images on standard error. At a terminal each replaces the last, in colour and at a pace
/// that can be watched. Elsewhere they follow one another as plain characters.
class Screen {
 public:
  void show(const Picture& picture);

 private:
  int lines_shown_ = 0;
};

}  // namespace qflint::cli
