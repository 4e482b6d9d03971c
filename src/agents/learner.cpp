#include "agents/learner.h"

#include "core/require.h"

namespace qflint {

void visit_counts(const Archive& archive, Counts& counts) {
  archive.number("steps", counts.steps);
  archive.number("updates", counts.updates);
  archive.number("episodes", counts.episodes);
}

void Learner::expect_one_each(std::size_t count, const char* things) const {
  require(count == static_cast<std::size_t>(environments()),
          "this agent was made for {} environments, but got {} {}", environments(), count, things);
}

}  // namespace qflint
