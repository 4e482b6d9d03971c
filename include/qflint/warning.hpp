#pragma once

#include <string>

namespace qflint {

/// Something that did not stop the work, but that probably spoils it. A healthy run has none.
struct Warning {
  std::string kind;     ///< A name that programs can rely on: see docs/warnings.md.
  std::string message;  ///< The cause and the cure.
};

}  // namespace qflint
