#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "qflint/transition.hpp"
#include "qflint/warning.hpp"

namespace qflint {

Warning warning_of_rival(int agent, const char* cure);

/// An absent agent's reward of 0 says nothing of rivalry.
bool all_took_part(const Transition& transition);

/// Finds an agent whose reward tends to rise when the others' falls. It looks at changes from step
/// to step and not at the rewards themselves, which rise together or apart as the agents learn.
class Rivalry {
 public:
  /// It takes its memory now, if the number of agents is known.
  Rivalry(int environments, int agents) : environments_(environments) { resize(agents); }

  void add(int environment, std::span<const float> rewards);

  /// The first that was found.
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
