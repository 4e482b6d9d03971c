#pragma once

#include <cstdint>
#include <vector>

#include "core/value.h"

namespace qflint::cli {

inline constexpr int max_seeds = 1000;

using Seeds = std::vector<std::int64_t>;  ///< In order, with none repeated.

/// Removes the key `seeds`, which is "0-9", "1,2,5-7" or a list, and returns the seeds. A single
/// run has none. If the document has `seed` too, the one that overrides wins.
Seeds take_seeds(Value& document);

/// A resumed set may gain seeds but not lose any, and a single run cannot become a set.
void check_resumed_seeds(const Seeds& earlier, const Seeds& now);

}  // namespace qflint::cli
