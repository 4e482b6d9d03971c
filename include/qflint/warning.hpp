#pragma once

#include <string>

namespace qflint {

/// A problem that did not stop training, but probably harms it. A healthy run has none.
struct Warning {
  std::string kind;     ///< A name that programs can rely on: see docs/warnings.md.
  std::string message;  ///< What is wrong, and how to fix it.
};

}  // namespace qflint
