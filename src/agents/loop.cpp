#include "agents/loop.h"

#include <fmt/core.h>

namespace qflint {

void examine_rates(Algorithm& algorithm, std::int64_t steps, std::int64_t slack,
                   std::vector<Warning>& found) {
  for (const auto& [parameters, table] : algorithm.learnt()) {
    const std::int64_t end = parameters->optimizer().decay_steps;
    if (end == 0 || parameters->optimizer().final_learning_rate > 0) continue;
    if (steps <= end + end / 10 + slack) continue;
    found.push_back({"zero_learning_rate",
                     fmt::format("the learning rate has been 0 since step {} of {}. Raise "
                                 "{key}.decay_steps or {key}.final_learning_rate",
                                 end, steps, fmt::arg("key", table))});
  }
}

}  // namespace qflint
