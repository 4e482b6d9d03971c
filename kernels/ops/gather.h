// Forms a batch from sampled slots. Frame stacks, n-step returns and hindsight goals are made here,
// and never stored. For slot t, with m = min(n_step, ahead):
//
//   observation        frames t - stack + 1 .. t, oldest first; zeros before the episode's start
//   next_observation   the same at t + m
//   return             sum over k < m of gamma^k r[t + k]
//   discount           terminated[t + m - 1] ? 0 : gamma^m
//
// In a multi-agent task each agent has a return and a discount, which stop at its own termination.
// If an agent becomes absent without having terminated, m stops before its absence.
//
// Hindsight replay (Andrychowicz et al., 2017) relabels a share of the rows: every frame's desired
// goal becomes a goal that the episode achieved, and the rewards are recomputed for that goal. If
// success terminates, the first success ends the window, and a stored termination is kept only if
// it was not a success at the original goal. math/window.h has the details.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/math/philox.h"
#include "kernels/ops/replay_view.h"
#include "qflint/settings.hpp"
#include "qflint/space.hpp"

namespace qflint::kernels {

/// Hindsight needs float observations and one agent. The fields from `size` on are as in Goal.
struct Relabelling {
  Hindsight strategy = Hindsight::none;
  float share = 0;
  Draw draw = {};
  int size = 0;
  int achieved = 0;
  int desired = 0;
  Goal::Match match = Goal::Match::exact;
  float threshold = 0;
  float success_reward = 0;
  float failure_reward = 0;
  bool success_terminates = false;

  /// [rows][n_step + 1], for a custom match: Goal::judge's results for the pairs from GatherGoals.
  const float* judged_rewards = nullptr;
  const std::uint8_t* judged_successes = nullptr;
};

/// Which transitions a batch is made of.
struct Selection {
  ReplayView replay;
  const std::int32_t* slots;  ///< [rows]
  int rows;
  int n_step;
  Relabelling relabelling = {};
  /// [rows], optional: a separate n_step for each row, from 0 to `n_step`.
  const std::int32_t* spans = nullptr;
};

struct Gather {
  static constexpr const char* name = "gather";

  Selection selection;
  int stack;
  float gamma;

  std::byte* observations;  ///< [rows][stack][frame_bytes], aligned as in ReplayView.
  /// Like `observations`. If null, only the observations and the actions are gathered.
  std::byte* next_observations;
  std::uint32_t* actions;         ///< [rows][action_size]
  float* returns;                 ///< [rows][agents]
  float* discounts;               ///< [rows][agents]
  std::uint8_t* next_masks;       ///< [rows][mask_size]
  std::uint32_t* tickets;         ///< [rows]
  std::uint8_t* masks = nullptr;  ///< Like `next_masks`, and optional.
  float* presence = nullptr;      ///< [rows][agents], optional: 0 for an absent agent, or else 1.
};

/// Lists the pairs of goals that a user's reward function must evaluate before Gather runs with the
/// same selection. Pair k < n_step is step k of the window (or its last step, if it is shorter)
/// against the row's goal. Pair n_step is the window's last step against the original goal.
struct GatherGoals {
  static constexpr const char* name = "gather_goals";

  Selection selection;
  float* achieved;  ///< [rows][n_step + 1][goal size]
  float* desired;   ///< Likewise.
};

}  // namespace qflint::kernels
