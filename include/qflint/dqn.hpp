#pragma once

#include <cstdint>
#include <filesystem>

#include "qflint/agent.hpp"
#include "qflint/settings.hpp"

namespace qflint {

/// Munchausen targets (Vieillard et al., 2020). A reward gains scale * max(T log pi(a | s), floor).
struct MunchausenSettings {
  double scale = 0;  ///< 0 gives the ordinary targets. The paper has 0.9.
  double temperature = 0.03;
  double floor = -1;
};

/// Every member of the DQN family is some combination of these. See docs/settings.md.
struct DqnSettings {
  std::int64_t seed = 0;
  int environments = 1;
  double gamma = 0.99;
  bool double_q = false;
  Loss loss = Loss::huber;
  int batch_size = 64;
  /// Steps before learning. More than a batch must be stored too.
  std::int64_t learning_starts = 0;
  int learn_every = 1;  ///< Steps between rounds of updates.
  int updates = 1;      ///< Updates per round.
  int hold_random = 1;  ///< A random action is repeated for 1 to this many steps.
  NetworkSettings network = {};
  FrameSettings frames = {};
  OptimizerSettings optimizer = {};
  TargetSettings target = {};
  Schedule epsilon = {};
  ReplaySettings replay = {};
  ComputeSettings compute = {};
  /// Defers a step's updates until after the next `act`, to overlap with environment stepping.
  bool overlap = false;
  MunchausenSettings munchausen = {};
  DemonstrationSettings demonstrations = {};
  /// If not 0, `policy` uses a moving average of the weights, in which each update has this share.
  double policy_average = 0;
  SequenceSettings sequence = {};
  TeamSettings team = {};
};

/// Deep Q-learning (Mnih et al., 2015) and its family.
class QFLINT_API Dqn final : public Agent {
 public:
  /// Refuses the checkpoint of any other agent.
  [[nodiscard]] static Dqn load(const std::filesystem::path& path, const LoadOptions& options = {});

  Dqn(const ObservationSpace& observations, const ActionSpace& actions,
      const DqnSettings& settings = {});

  /// Q(s, a) - y for one transition, which is not stored. A distributional agent returns its loss.
  [[nodiscard]] float td_error(const Transition& transition);

  [[nodiscard]] const DqnSettings& settings() const;
};

}  // namespace qflint
