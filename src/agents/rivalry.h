#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "qflint/transition.hpp"
#include "qflint/warning.hpp"

namespace qflint {

Warning warning_of_rival(int agent, const char* cure);

/// Whether no agent was absent. An absent agent's reward of 0 is no evidence of rivalry.
bool all_took_part(const Transition& transition);

/// Finds an agent whose reward tends to rise when the others' falls. It uses the changes from step
/// to step, since the rewards themselves drift together or apart as the agents learn.
class Rivalry {
 public:
  /// Allocates its memory now, if the number of agents is known.
  Rivalry(int environments, int agents) : environments_(environments) { resize(agents); }

  void add(int environment, std::span<const float> rewards);

  /// The first such agent that was found.
  [[nodiscard]] std::optional<int> rival() const { return rival_; }

 private:
  /// Steps at which both an agent's reward and the sum of the others' changed.
  struct Changes {
    std::int64_t all = 0;
    std::int64_t opposed = 0;
  };

  void resize(std::size_t agents);

  int environments_;
  std::vector<float> previous_;  ///< [environments][agents]
  std::vector<Changes> changes_;
  std::optional<int> rival_;
};

}  // namespace qflint
